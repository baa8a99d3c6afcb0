package plugin

// setOpenFileLock is F_OFD_SETLK, which x/sys lacks for macOS.
const setOpenFileLock = 90
