// Package sdk is what the author of a Caisson plugin imports. `caisson plugin new` makes a plugin that
// works, to start from.
//
// # Roles
//
// A [Plugin] describes itself and opens instances. An instance takes on roles by implementing
// small interfaces, and by naming them in [Info.Roles].
//
//   - A source is a [Lister] and a [RowReader]. To follow changes, it is also a [ChangeReader].
//   - A sink is a [RowWriter]. As a [StateKeeper], it commits a task's progress with the rows.
//   - A transform is a [Transformer].
//   - A checker is a [RowChecker] or a [StructureChecker], and perhaps a [RowSpeller].
//
// A connector may add [CatalogReader], [DDLWriter], [CounterKeeper], [Marker], [Prechecker],
// [RowRenderer], [TableDescriber] and [Translator]. [TestTables], [TestLoader] and [TestDumper] serve
// only the conformance kit.
//
// # Rows
//
// Rows come in a [Batch] and leave through a [BatchWriter]. Each [Row] has a [Shape], an [Op] and up
// to two images of cells. A [Cell] has a [Kind], and a value has the one exact form of its column's
// [Type]. What a call is handed is valid only during that call.
//
// # The sandbox
//
// The host calls one method of an instance at a time, and owns parallelism, retries and
// timeouts. An instance therefore works on one connection and starts no goroutines: in
// WASM, a blocking call to the host stops them all. It reaches only what its [Wants] ask for: a
// server through [Host.Dial], or the file at [Endpoint.Path].
//
// In WASM, calls and allocations are dear and tight loops are cheap. Reuse buffers, and keep
// reflection and JSON off the path of a row.
//
// # Other packages
//
// Package sdk/guest turns a Plugin into a WASM module, sdk/sdktest runs one natively in a test, and
// sdk/sdkhttp speaks HTTP over [Host.Dial].
package sdk
