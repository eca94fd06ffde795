package cluster

import "time"

// KeyNotice is how long before it expires a repository's key is renewed.
const KeyNotice = 14 * 24 * time.Hour
