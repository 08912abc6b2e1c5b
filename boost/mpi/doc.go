// Package mpi lets the processes of an MPI job train one model together. A
// [World] is the reducer that boost.Problem takes.
//
// It needs cgo, an MPI library that pkg-config knows as mpi, and the build tag
// mpi. Without the tag, [Join] says so.
package mpi
