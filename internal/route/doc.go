// Package route computes the way from one release to another, and explains each hop and each refusal.
// It also says where a cluster stands now, and where its sources disagree on that.
// Only LoadCatalog and Markers do I/O. The embedded tables advise: a release that they do not know is still planned.
package route
