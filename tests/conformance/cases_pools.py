from concurrent.futures import ThreadPoolExecutor

import evomed_plugins as ep
from evomed_plugins.backends.cluster.hosts import Host
from evomed_plugins.backends.cluster.pools import open_pool


def on_executor(_):
    with ThreadPoolExecutor(2) as executor:
        yield {"plugin": ep.ExecutorPool(executor, 2)}


def on_scoop(_):
    with open_pool([Host(workers=2)]):
        yield {"plugin": ep.ScoopPool()}


CASES = {"executor-pool": on_executor, "scoop-pool": on_scoop}
