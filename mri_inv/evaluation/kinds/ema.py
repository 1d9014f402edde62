"""EMA is scored by the default measures, which are those of Wu et al. 2014."""

from mri_inv.evaluation.kind import SCORING, Scoring
from mri_inv.evaluation.published import Published


@SCORING.register("ema")
class CoilScoring(Scoring):
    published = Published(
        source="Wu et al. 2014, Tables 5-7",
        data="MNGU0",
        errors={"linear": 1.92, "gmm": 2.14, "ann": 1.04, "dnn": 0.447},
        predict_seconds={"linear": 2 / 500, "gmm": 200 / 500, "ann": 7 / 500, "dnn": 12 / 500},
        remark="Its GMM is diagonal, and its DNN is 3 x 400 (0.67 mm with 3 x 100).",
        layout="mngu0",
    )
