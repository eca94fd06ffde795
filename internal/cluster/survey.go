package cluster

// Survey is what the checks need from the API beyond Objects.
type Survey struct{}
