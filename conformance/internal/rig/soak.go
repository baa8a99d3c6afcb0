package rig

import (
	"os"
)

// Soaking is set by `task soak`, which has time for limits at their full size.
var Soaking = os.Getenv("CAISSON_TEST_SOAK") != ""
