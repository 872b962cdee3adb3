# The R side of papers.py: `Rscript papers.R NAME` prints its time and answer. Loading is not timed.

names <- readLines("columns.txt")
cells <- readBin("data.bin", "double", file.size("data.bin") / 8)
table <- as.data.frame(matrix(cells, ncol = length(names), dimnames = list(NULL, names)))
rm(cells)
for (package in c("fixest", "MASS", "quantreg")) loadNamespace(package)

estimates <- function(model, ...) as.vector(coef(summary(model, ...))[, 1:2])

work <- switch(commandArgs(trailingOnly = TRUE)[1],
  absorbed = function() {
    model <- fixest::feols(y ~ x0 + x1 + x2 + x3 + x4 | unit + period, table, cluster = ~unit, nthreads = 2)
    c(coef(model), fixest::se(model))
  },
  huber = function() estimates(MASS::rlm(y ~ ., table)),
  quantile = function() coef(quantreg::rq(y ~ ., data = table, method = "pfn")),
  quantile_errors = function() estimates(quantreg::rq(y ~ ., data = table, method = "pfn"), se = "nid")
)
seconds <- system.time(answer <- work())[["elapsed"]]
cat(sprintf('{"seconds": %f, "answer": [%s]}\n', seconds, paste(sprintf("%.17g", answer), collapse = ", ")))
