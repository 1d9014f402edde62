import numpy as np
import torch

from mri_inv.features.conditioning import condition


def inputs(run, sound, seconds):
    samples = condition(sound, run.manifest.conditioning).samples[: seconds * 16_000]
    return torch.tensor(samples), torch.tensor(np.arange(0.01, seconds, 0.04))


def test_the_module_alone_gives_what_predict_does(causal_run, speech):
    prediction = causal_run.predict(speech)
    samples = condition(speech, causal_run.manifest.conditioning).samples
    with torch.no_grad():
        frames = causal_run.predictor.module(torch.tensor(samples), torch.tensor(prediction.times))
    np.testing.assert_allclose(
        frames.reshape(prediction.frames.shape), prediction.frames, atol=0.01
    )


def test_it_exports_as_one_graph_for_sounds_of_any_length(causal_run, speech):
    module, any_length = causal_run.predictor.module, ({0: torch.export.Dim.DYNAMIC},) * 2
    graph = torch.export.export(module, inputs(causal_run, speech, 1), dynamic_shapes=any_length)
    longer = inputs(causal_run, speech, 2)
    with torch.no_grad():
        expected = module(*longer)
        np.testing.assert_allclose(graph.module()(*longer), expected, atol=0.01)
    assert expected.std(0).max() > 5
