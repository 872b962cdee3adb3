# yaml-language-server: $schema=schema.json
# What does a penguin weigh? docs/penguins.md walks through this study.

report:
  title: Body mass of the Palmer penguins

datasets:
  penguins:
    path: data/penguins.csv

experiments:
  flipper:
    formula: body_mass_g ~ flipper_length_mm
  measured:
    formula: body_mass_g ~ flipper_length_mm + bill_length_mm + bill_depth_mm + species + sex
    errors: hc3
    predict: data/new_penguins.csv
  percentages:
    formula: log(body_mass_g) ~ flipper_length_mm + C(species, contr.treatment('Gentoo')) * sex
    errors: hc3
  sparse:
    formula: body_mass_g ~ .
    method: lasso
