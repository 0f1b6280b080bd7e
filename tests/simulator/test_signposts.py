import numpy as np
import pytest
from scipy.sparse import csr_array
from scipy.sparse.csgraph import dijkstra

from floortrack.evaluation.simulator.paths import FloorGrid
from floortrack.evaluation.simulator.signposts import LENGTHS, next_node
from floortrack.evaluation.simulator.simulation import simulate


@pytest.mark.parametrize("name", ["shop", "atrium"])
def test_each_way_costs_what_scipy_says_is_least(name):
    site, rng = simulate(name), np.random.default_rng(0)
    grid = FloorGrid(site.scenario, site.scene.ground)
    signposts = grid.ways(grid.open_spots(3, rng)).signposts
    neighbours, tolls, goals, _ = signposts
    costs = LENGTHS * (tolls[:, None] + tolls[neighbours])
    rows = np.arange(0, costs.size + 1, len(LENGTHS))
    graph = csr_array((costs.ravel(), neighbours.ravel().astype(int), rows))
    for goal, least in enumerate(dijkstra(graph, indices=goals)):
        for node in rng.choice(len(tolls), 300).tolist():
            if node != goals[goal]:
                onward = next_node(signposts, goal, node)
                step = costs[onward][neighbours[onward] == node].min()
                assert least[node] == pytest.approx(least[onward] + step)
