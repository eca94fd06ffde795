package cluster

// Demand is what a release asks of any cluster that reaches it. Whether one cluster meets it, the checks find out.
type Demand struct {
	// Brief names it in a few words, and Text says it in full, with what kubehop offers for it.
	Brief string `json:"brief"`
	Text  string `json:"text"`
	// Finding is the ID under which a plan reports a cluster that does not meet it. Mere advice has none.
	Finding string `json:"finding,omitempty"`
}
