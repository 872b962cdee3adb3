# The R side of each race: `Rscript contestants.R NAME` prints its time and answer.
# Loading packages and the table is not timed, except in `study`, which is timed whole from outside.

doubles <- function(path) readBin(path, "double", file.size(path) / 8)

load_table <- function() {
  names <- readLines("columns.txt")
  matrix(doubles("data.bin"), ncol = length(names), dimnames = list(NULL, names))
}

timed <- function(work) {
  seconds <- system.time(answer <- work)[["elapsed"]]
  cat(sprintf('{"seconds": %f, "answer": [%s]}\n', seconds, paste(sprintf("%.17g", answer), collapse = ", ")))
}

lasso <- function(...) {
  suppressMessages(library(glmnet))
  table <- load_table()
  x <- table[, colnames(table) != "y"]
  y <- table[, "y"]
  lambdas <- doubles("lambdas.bin") / 2 * sqrt(mean((y - mean(y))^2))
  timed(cv.glmnet(x, y, lambda = lambdas, foldid = doubles("folds.bin"), ...)$cvm)
}

diagnose <- function(model) {
  c(
    lmtest::coeftest(model, sandwich::vcovHC(model, "HC3"))[, 2], car::vif(model),
    lmtest::bptest(model)$statistic, lmtest::resettest(model)$statistic,
    max(rstudent(model)), max(cooks.distance(model))
  )
}

inference <- function() {
  for (package in c("car", "lmtest", "sandwich")) loadNamespace(package)
  table <- as.data.frame(load_table())
  timed(diagnose(lm(y ~ ., table)))
}

study <- function() {
  table <- data.table::fread("data.csv", nThread = 2)
  model <- lm(y ~ ., table)
  x <- model.matrix(model)
  folds <- doubles("folds.bin")
  errors <- sapply(1:10, function(fold) {
    held <- folds == fold
    mean((table$y[held] - x[held, ] %*% lm.fit(x[!held, ], table$y[!held])$coefficients)^2)
  })
  diagnose(model)
  shown <- sample(nrow(table), 20000)
  pdf("plots.pdf")
  plot(fitted(model)[shown], resid(model)[shown])
  plot(hatvalues(model)[shown], rstandard(model)[shown])
  qqnorm(resid(model)[shown])
  hist(resid(model))
  invisible(dev.off())
  cat(sprintf('{"answer": [%.17g]}\n', mean(errors)))
}

switch(commandArgs(trailingOnly = TRUE)[1],
  lasso = lasso(),
  lasso_tight = lasso(control = list(thresh = 1e-14, maxit = 1e8)),
  inference = inference(),
  study = study()
)
