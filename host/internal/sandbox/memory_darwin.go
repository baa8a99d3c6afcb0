package sandbox

func adviseHuge([]byte) {}
