// Package tree is the regression tree learner, and the scoring of fitted trees.
//
// Binding surveys each feature, chooses bin edges and bins the rows. In each
// round the gradients are rounded to integers, so that sums do not depend on
// their order, and a tree is grown best leaf first. A split builds the
// histogram of its smaller child and subtracts to get the larger one's.
//
// A histogram cell holds a gradient sum and a mass: the sum of the
// least-squares weights, called curvature, with the row count in its low bits.
package tree
