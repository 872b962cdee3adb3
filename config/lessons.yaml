# yaml-language-server: $schema=schema.json
# A first course in regression. docs/teaching.md says what each experiment shows.

report:
  title: Lessons in linear regression

datasets:
  four: {path: data/four_points.csv, validation: {folds: 4}}
  wave: {path: data/wave.csv, validation: {holdout: 0.5}}
  howell: {path: data/Howell1.csv}
  adults:
    path: data/Howell1.csv
    filter: age >= 18
    validation: {folds: 5, shuffle: false, holdout: 0.25, seed: 69}

experiments:
  line:
    dataset: adults
    formula: height ~ weight
    teach: {show: [residuals, noise, errors]}
  multiple:
    dataset: adults
    formula: height ~ weight + age + male
    grid: {outliers: [keep, bonferroni]}

  by_hand:
    dataset: four
    formula: y ~ x
    teach: {show: [matrices]}
  singular:
    dataset: four
    formula: y ~ x + I(2 * x)
    solver: pinv
    teach: {show: [matrices]}

  degrees:
    dataset: wave
    formula: y ~ powers(x, $degree)
    grid: {$degree: 0..10}
    teach: {show: [variants], true_curve: sin(2 * pi * x)}
  basis:
    dataset: wave
    formula: y ~ gaussian(x, 5)
    teach: {show: [basis]}

  steps:
    dataset: four
    formula: y ~ x
    grid: {solver: [batch, stochastic], learning_rate: [0.02, 0.15]}
    descent: {start: [1, -1], shuffle: false}
    epochs: 30
  solvers:
    dataset: howell
    formula: height ~ weight + age
    grid: {solver: [newton, batch, minibatch, stochastic]}

  lambdas:
    dataset: wave
    formula: y ~ powers(x, 9)
    method: ridge
    grid: {lambda: [0, 0.000001, 0.001, 1]}
    teach: {show: [variants], true_curve: sin(2 * pi * x)}
  shapes:
    dataset: adults
    formula: height ~ weight + age
    lambda: 0.5
    grid: {method: [ridge, lasso, elastic_net]}
    teach: {show: [penalty]}
  sparse:
    dataset: wave
    formula: y ~ powers(x, 9)
    method: lasso
  textbook_ridge:
    dataset: four
    formula: y ~ x
    method: ridge
    lambda: 0.25
    standardize: false
    penalize_intercept: true
    teach: {show: [matrices]}

  prior:
    dataset: adults
    formula: height ~ weight
    method: bayesian
    noise_sd: 5
    prior_sd: 1
    standardize: false
    teach: {show: [prior]}
