import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from evomed_plugins.engine.products import as_probes, products


@settings(derandomize=True, deadline=None, max_examples=40)
@given(st.integers(1, 11), st.integers(1, 9), st.integers(1, 5000))
def test_products_are_numpys_and_round_alike_in_any_batch(trees, probes, rows):
    rng = np.random.default_rng(rows)
    values, columns = rng.normal(size=(trees, rows)).astype("f4"), rng.normal(size=(rows, probes))
    found = products(values, as_probes([columns]))
    np.testing.assert_allclose(found, values @ columns, atol=1e-3)
    alone = [products(row[None], as_probes([columns]))[0] for row in values]
    np.testing.assert_array_equal(found, alone)
