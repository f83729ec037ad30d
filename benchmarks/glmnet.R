# Rscript benchmarks/glmnet.R TASK FILE: the same job with data.table and glmnet.
suppressMessages({library(data.table); library(glmnet)})
arguments <- commandArgs(trailingOnly = TRUE)
table <- fread(arguments[2], nThread = parallel::detectCores())
X <- as.matrix(table[, !"y"])
fit <- if (arguments[1] == "ridge") glmnet(X, table$y, alpha = 0, lambda = 0.5) else cv.glmnet(X, table$y, alpha = 0)
