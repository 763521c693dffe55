package procfs

import "sync"

// Helpers holds the PIDs of scope's own children, which no tree counts.
var Helpers sync.Map
