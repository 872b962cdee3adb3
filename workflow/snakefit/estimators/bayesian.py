"""Bayesian regression: normal noise, and a normal prior on each slope. The sds not given maximise the evidence."""

import numpy as np

from snakefit.estimators.base import Estimator, Fit
from snakefit.estimators.penalized import shrunk_fit
from snakefit.fitting.scaling import Scaled
from snakefit.fitting.training import Training
from snakefit.linalg.ridge import maximise_evidence


class Bayesian(Estimator):
    name = "Bayesian regression"
    shrinks = True
    uncertainty = "posterior"

    def scaled(self, training: Training) -> Scaled:
        return Scaled(training, self.settings, ridge_share=1.0)

    def fit(self, training: Training, penalty: float = 0.0) -> Fit:
        settings, scaled = self.settings, self.scaled(training)
        factor, spectrum = scaled.factor, scaled.problem.spectrum
        # The flat priors of a free intercept and of absorbed effects use up one observation each.
        df = max(factor.n - scaled.free_intercept - factor.absorbed, 1)
        unit = factor.weight * scaled.y_scale**2
        noise = settings.noise_sd and settings.noise_sd**2 / unit
        prior = settings.prior_sd and (settings.prior_sd / scaled.y_scale) ** 2
        evidence = maximise_evidence(spectrum, df, noise, prior)
        fit = shrunk_fit(scaled, spectrum.solutions(np.array([evidence.penalty]))[:, 0], evidence.penalty)
        variance = evidence.noise_variance * unit
        noiseless = not fit.rss and not settings.prior_sd
        fit.noise_sd = settings.noise_sd or (0.0 if noiseless else float(np.sqrt(variance)))
        fit.prior_sd = settings.prior_sd or float(np.sqrt(variance / factor.weight / evidence.penalty))
        if fit.noise_sd:
            flat_prior = np.log(factor.weight) if scaled.free_intercept else 0.0
            fit.log_evidence = evidence.log_evidence - (df * np.log(unit) + flat_prior) / 2
        return fit


estimator = Bayesian
