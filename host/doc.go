// Package host runs Caisson tasks. The caisson command is a thin layer over it, and other
// programs can embed it the same way.
//
// Fill in a [Host], and call [Host.Run] with the text of a task or [Host.RunFile] with its path.
// Cancelling the context stops the task. Differences are no error: they are in the [Result].
// [ExitCode] turns both into the command's exit code.
//
// # Plugins
//
// The host knows no database. A task names a .wasm file by its path, which then runs in the sandbox,
// or one of [Host.Plugins]. Such a [Plugin] runs in the sandbox if it has a module, and otherwise as
// a part of the program, with all its rights. [Host.Probe] loads one plugin outside any task.
//
// # Supervision
//
// By default a task runs in the caller's process, and its plugins are compiled so that they can be
// interrupted, which makes them several times slower. For full speed and every limit, set
// [Host.Supervised], and let the program be its own worker:
//
//	func main() {
//		h := host.Host{Plugins: plugins, Stdout: os.Stdout, Supervised: true}
//		h.ServeWorker() // in a worker, this does not return
//		result, err := h.RunFile(context.Background(), os.Args[1], host.RunTask)
//		...
//	}
package host
