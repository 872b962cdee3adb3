# yaml-language-server: $schema=schema.json
# How does height depend on weight? config/README.md explains every key.

report:
  title: Height and weight in the !Kung San census
  labels:
    height: {unit: cm}
    weight: {unit: kg}
    age: {unit: years}

datasets:
  howell:
    path: data/Howell1.csv
  adults:
    path: data/Howell1.csv
    filter: age >= 18
    # Unshuffled folds only to match the published figures. For your own data, leave shuffling on.
    validation: {folds: 5, shuffle: false, holdout: 0.25, seed: 69}
  small:
    path: data/Howell1.csv
    sample: 40
    validation: {holdout: 0.5}

experiments:
  # Among adults a straight line will do, and age and sex add to it.
  simple:
    dataset: adults
    formula: height ~ weight
  multiple:
    dataset: adults
    formula: height ~ weight + age + male
    grid: {outliers: [keep, bonferroni]}

  # With the children the line bends. Cross-validation picks the degree.
  polynomial:
    dataset: howell
    formula: height ~ powers(weight, $degree)
    grid: {$degree: 1..10}
  cubic:
    dataset: howell
    formula: height ~ powers(weight, 3)
    outliers: bonferroni

  # Other ways to a curve: a penalty, or another basis.
  regularized:
    dataset: howell
    formula: height ~ powers(weight, 9)
    method: elastic_net
    grid: {ridge_share: [0, 0.5, 1]}
  basis:
    dataset: howell
    formula: height ~ $basis(weight, $size)
    grid: {$basis: [bs, gaussian], $size: [4, 6, 8]}

  # On 40 people a high degree overfits, unless a penalty holds it back. A prior shows how little is known.
  # docs/teaching.md lists what else `teach` can show.
  degrees:
    dataset: small
    formula: height ~ powers(weight, $degree)
    grid: {$degree: [1, 3, 9]}
    teach: {show: [variants]}
  overfitting:
    dataset: small
    formula: height ~ powers(weight, 9)
    grid: {method: [ols, ridge, lasso]}
    teach: {show: [variants]}
  bayesian:
    dataset: small
    formula: height ~ powers(weight, $degree)
    method: bayesian
    grid: {$degree: 1..6}

  # The same least squares by descent. Some of these rates fail, on purpose.
  descent:
    dataset: howell
    formula: height ~ weight + age
    grid: {solver: [newton, batch, minibatch, stochastic], learning_rate: [null, 0.05, 0.7]}
    epochs: 200
