# Prints the training loss of glmboost on TABLE after ROUNDS, and the seconds that fitting took.
suppressMessages(library(mboost))
arguments <- commandArgs(trailingOnly = TRUE)
table <- read.csv(arguments[1], colClasses = "numeric")
x <- as.matrix(table[names(table) != "y"])
control <- boost_control(nu = 0.1, mstop = as.integer(arguments[2]))
took <- system.time(model <- suppressWarnings(glmboost(x, table$y, center = TRUE, control = control)))
cat(sprintf("[%.17g, %g]\n", tail(risk(model), 1) / nrow(x) / 2, took[["elapsed"]]))
