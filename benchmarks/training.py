"""Contests in training, at the paper's size: the phantom's 39,000 training frames."""

import warnings
from unittest import mock

import librosa
import numpy as np
import scipy.stats
import torch

from benchmarks import plain, work
from benchmarks.contest import Contest, require
from mri_inv import Job, read_audio, stack_features, stack_targets
from mri_inv.core.time import frame_times, times_to_samples
from mri_inv.features.hardware import choose_device, product_dtype
from mri_inv.models import subspace
from mri_inv.models.mixture import ConditionalMean, Density, fit_mixture
from mri_inv.models.rbm import RbmSchedule, train_rbm
from mri_inv.models.scaling import Scaling, Whitening
from mri_inv.models.trajectories import Trajectories, with_deltas
from mri_inv.run.catalogue import ARCH2, DNN, LI_FEATURES
from mri_inv.run.kind import WU_FEATURES
from mri_inv.run.settings import changed

PRECISIONS = {
    "float32": (torch.float32, False, 2),
    "autocast": (torch.bfloat16, True, 2),
    "bfloat16": (torch.bfloat16, False, 4),
}
"""Our dtype, whether the baseline has autocast, and the goal."""

DEVICE = choose_device()
"""Where the networks and their baselines learn."""

_EM_STEPS = 8
_SEEDS = 3


def arch2(precision, epochs=10):
    settings = {f"rbm.{which}.epochs": epochs for which in ("input", "hidden", "top")}
    recipe = changed(ARCH2, settings | {"tuning.epochs": epochs // 2})
    name = f"Architecture II, {epochs} + {epochs // 2} epochs"
    return _network(name, recipe, *work.examples(LI_FEATURES), precision)


def dnn(precision):
    target, train, valid = work.examples(WU_FEATURES, "ema")
    # Every fourth stretch, for about as many frames as the MRI has.
    windows = Trajectories(DNN).deltas
    train, valid = ([with_deltas(windows, each) for each in part[::4]] for part in (train, valid))
    recipe = changed(DNN, {"tuning.epochs": 10})
    return _network("PCD DNN, 10 + 5 + 5 + 10 epochs", recipe, target, train, valid, precision)


def _network(name, recipe, target, train, valid, precision):
    """`precision` is one of `PRECISIONS`."""
    dtype, autocast, goal = PRECISIONS[precision]
    train, valid = list(train), list(valid)

    def ours(seed):
        with mock.patch.object(subspace, "product_dtype", return_value=dtype):
            predict = recipe.predictor(recipe.fit(train, valid, Job(target, seed, DEVICE)), DEVICE)
        predicted = np.concatenate([predict(e.features, e.times)[e.mask] for e in valid])
        return np.square(predicted - stack_targets(valid)).mean() ** 0.5

    def baseline(seed):
        stacks = (
            stack(part) for part in (train, valid) for stack in (stack_features, stack_targets)
        )
        with torch.autocast(DEVICE, torch.bfloat16, enabled=autocast, cache_enabled=False):
            data = (torch.from_numpy(each).to(DEVICE) for each in stacks)
            return plain.fit_network(recipe, *data, target.kind == "ema", seed)

    def check(ours, theirs):
        """Ours may not be clearly worse, nor 1% worse than their worst seed."""
        worse = scipy.stats.ttest_ind(ours, theirs, alternative="greater").pvalue < 0.05
        spans = (f"{np.mean(e):.4g} ({min(e):.4g} to {max(e):.4g})" for e in (ours, theirs))
        agree = not worse and np.mean(ours) < 1.01 * max(theirs)
        return require(agree, f"validation RMSE {' and '.join(spans)}")

    name += ", " + str(dtype).removeprefix("torch.")
    rival = f"plain PyTorch, {'autocast' if autocast else 'float32'}"
    return Contest(name, ours, rival, baseline, goal, check, seeds=_SEEDS)


def rbm(rival):
    """The second layer's size. Each library has its own sampler, so errors are only alike."""
    x = stack_features(work.examples(LI_FEATURES)[1])
    mixing = torch.randn(250, 512, generator=torch.Generator().manual_seed(0)) / 5
    data = (torch.from_numpy(Scaling.z_score(x).apply(x)) @ mixing).sigmoid()
    schedule = RbmSchedule(rate=0.01, epochs=1, momentum=0, first_epochs=0)
    dtype = product_dtype("cpu")

    def ours():
        return train_rbm(data.to(dtype), 512, schedule, Job(None), gaussian=False)

    def with_learnergy():
        from learnergy.models.bernoulli import RBM

        model = RBM(512, 512, learning_rate=0.01)
        model.fit(torch.utils.data.TensorDataset(data, torch.zeros(len(data))), 100, 1)
        return model.W.detach(), model.a.detach(), model.b.detach()

    def with_scikit_learn():
        from sklearn.neural_network import BernoulliRBM

        model = BernoulliRBM(512, learning_rate=0.01, batch_size=100, n_iter=1, random_state=0)
        model.fit(data.numpy())
        parts = model.components_.T, model.intercept_visible_, model.intercept_hidden_
        return [torch.from_numpy(part) for part in parts]

    def error(weight, visible_bias, hidden_bias):
        again = ((data @ weight + hidden_bias).sigmoid() @ weight.T + visible_bias).sigmoid()
        return float((again - data).square().mean().sqrt())

    def check(ours, theirs):
        ours, theirs = error(*ours), error(*theirs)
        return require(ours < 1.02 * theirs, f"reconstruction RMSE {ours:.3f} and {theirs:.3f}")

    baseline = with_learnergy if rival == "learnergy" else with_scikit_learn
    flops = 10 * data.numel() * 512
    return Contest("One RBM epoch, 512 x 512", ours, rival, baseline, 3, check, flops, dtype, 5)


def _joint():
    train = work.examples(LI_FEATURES)[1]
    x, y = stack_features(train), stack_targets(train)
    x = Scaling.z_score(x).apply(x)
    return torch.from_numpy(np.hstack([Whitening.pca(each, 64).apply(each) for each in (x, y)]))


def gmm():
    from sklearn.mixture import GaussianMixture

    joint = _joint()

    def ours():
        return fit_mixture(joint, 128, Job(None), steps=_EM_STEPS, tolerance=-1)

    def baseline():
        with warnings.catch_warnings(action="ignore"):
            model = GaussianMixture(128, reg_covar=1e-3, max_iter=_EM_STEPS, tol=0, random_state=0)
            return model.fit(joint.numpy())

    def check(ours, theirs):
        ours, theirs = float(Density(ours)(joint).logsumexp(1).mean()), theirs.score(joint.numpy())
        agree = abs(ours / theirs - 1) < 0.01
        return require(agree, f"mean log-likelihood {ours:.1f} and {theirs:.1f}")

    name = f"GMM of 128 on {len(joint):,} x 128, k-means and {_EM_STEPS} EM steps"
    return Contest(name, ours, "scikit-learn", baseline, 5, check, repeats=1)


def gmm_mapping():
    import gmr

    joint = _joint()
    mixture, x = fit_mixture(joint, 128, Job(None), prior=100, steps=1), joint[:2000, :64]
    theirs = gmr.GMM(128, *(tensor.double().numpy() for tensor in mixture))

    def check(ours, theirs):
        worst = np.abs(ours.numpy() - theirs).max()
        return require(worst < 0.01, f"differ by at most {worst:.0e} deviations")

    return Contest(
        "GMM mapping of 2,000 frames",
        lambda: ConditionalMean(mixture, 64)(x),
        "gmr",
        lambda: theirs.predict(np.arange(64), x.double().numpy()),
        10,
        check,
    )


def lsp():
    sounds = [read_audio(each.audio) for each in work.speaker().recordings[:4]]
    times = frame_times(int(min(sound.seconds for sound in sounds) * 23.18), 23.18)
    centres = times_to_samples(times[:, None] + (np.arange(10) - 4.5) * LI_FEATURES.hop, 20_000)

    def frame_by_frame(segment):
        lpc = np.append(librosa.lpc(segment.astype(float), order=24), 0)
        angles = np.angle([np.roots(lpc + lpc[::-1]), np.roots(lpc - lpc[::-1])]).ravel()
        angles = np.sort(angles[(angles > 1e-6) & (angles < np.pi - 1e-6)])
        return np.append(angles, np.log(segment @ segment))

    def ours():
        return np.concatenate([LI_FEATURES.features(sound, times).values for sound in sounds])

    def baseline():
        segments = (LI_FEATURES.segments(sound, centres.ravel()) for sound in sounds)
        return np.array([frame_by_frame(each) for part in segments for each in part])

    def check(ours, theirs):
        worst = np.abs(ours.ravel() - theirs.ravel()).max()
        return require(worst < 1e-3, f"differ by at most {worst:.0e}")

    name = f"LSPs of {len(sounds) * times[-1]:.0f} s"
    return Contest(name, ours, "`librosa.lpc` and `numpy.roots`", baseline, 6, check)
