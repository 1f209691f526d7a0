import numpy as np
import pytest
from scipy import special

from spkprofile.features.softmax import GRAPH, softmax

SOURCE = """<ir_version: 8, opset_import: ["" : 13]>
softmax (float[T, M] logits) => (float[T, M] posteriors) { posteriors = Softmax(logits) }
"""


def test_the_graph_is_made_from_its_source():
    import onnx

    assert onnx.load(GRAPH) == onnx.parser.parse_model(SOURCE)


@pytest.mark.parametrize("shape", [(0, 4), (3, 1), (50, 7), (50, 256)])
def test_it_agrees_with_scipy_and_leaves_nothing_near_denormal(shape):
    logits = np.random.default_rng(0).normal(-500, 40, shape).astype(np.float32)
    posteriors = softmax(logits)
    expected = special.softmax(logits.astype(float), axis=1)
    np.testing.assert_allclose(posteriors, expected, rtol=2e-5, atol=1e-29)
    assert (posteriors > 1e6 * np.finfo(np.float32).tiny).all()
