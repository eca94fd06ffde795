// Package present holds what kubehop says to people, so that the terminal, Markdown and the wizard say the same.
//
// Most functions take a value of package cluster and return a sentence, or Entries: texts with a label each, which the
// wizard draws as they are. A Document puts those under headings, and writes itself as text, Markdown or HTML.
// Start with hop.go, which describes one hop, and plan.go, which makes documents of that.
package present
