// Package route computes the way from one release to another, and explains each hop and each refusal.
// Only LoadCatalog and Markers do I/O. The embedded tables advise: a release that they do not know is still planned.
package route
