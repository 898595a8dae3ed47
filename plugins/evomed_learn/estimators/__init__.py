"""scikit-learn estimators: each is a short recipe of plugins."""
