// Package abi holds the calls and messages between host and plugin, which docs/abi.md specifies.
// Plugin authors need only packages sdk and sdk/guest.
package abi

import "github.com/caisson-dts/caisson/sdk"

// Major is the version in the name of the marker export. Within it, things are only added.
const Major = 1

// Minor counts the releases that have added something since.
const Minor = 0

// The names that a module exports, and the module that it imports from.
const (
	MarkerPrefix = "caisson_abi_v"
	ExportBuffer = "caisson_buffer"
	ExportCall   = "caisson_call"
	HostModule   = "caisson"
)

// Op names a call. A call and its reply each have a head, which is JSON, and a body, which is
// a batch. Either may be empty.
type Op string

// The calls, with the types of their heads.
const (
	OpDescribe        Op = "describe"           // none → sdk.Info
	OpOpen            Op = "open"               // sdk.Config → none
	OpClose           Op = "close"              // none → none
	OpList            Op = "list"               // none → sdk.Listing
	OpReadCatalog     Op = "catalog.read"       // sdk.Scope → sdk.Catalog
	OpRenderDDL       Op = "ddl.render"         // Pairs → Renderings
	OpApplyDDL        Op = "ddl.apply"          // Statement → none
	OpBeginSnapshot   Op = "snapshot.begin"     // sdk.SnapshotRequest → sdk.Snapshot
	OpSealSnapshot    Op = "snapshot.seal"      // none → none
	OpPlanRead        Op = "read.plan"          // sdk.PlanRequest → sdk.ReadPlan
	OpStartRead       Op = "read.start"         // sdk.ReadRequest → none
	OpNextRows        Op = "read.next"          // BatchBounds → Progress and a batch
	OpPrepareWrite    Op = "write.prepare"      // sdk.PrepareRequest → sdk.WritePlan
	OpWrite           Op = "write.rows"         // sdk.WriteOptions and a batch → sdk.WriteResult
	OpReadCounters    Op = "counters.read"      // Relations → Counters
	OpAdvanceCounters Op = "counters.advance"   // Counters → none
	OpPrepareStream   Op = "stream.prepare"     // sdk.Stream → sdk.StreamStart
	OpStartStream     Op = "stream.start"       // sdk.Stream → none
	OpNextChanges     Op = "stream.next"        // ChangeBounds → sdk.ChangeProgress and a batch
	OpAcknowledge     Op = "stream.acknowledge" // sdk.Position → none
	OpTendStream      Op = "stream.tend"        // sdk.TendRequest → sdk.StreamHead
	OpDropStream      Op = "stream.drop"        // sdk.Stream → none
	OpLoadState       Op = "state.load"         // sdk.StateRef → Entries
	OpSaveState       Op = "state.save"         // sdk.StateChange → none
	OpTryLock         Op = "state.lock"         // Locks → Locked
	OpMark            Op = "write.mark"         // sdk.Mark → none
	OpPrecheck        Op = "precheck"           // sdk.PrecheckRequest → Findings
	OpTransform       Op = "transform"          // a batch → a batch
	OpCheckStructure  Op = "check.structure"    // Pairs → Verdicts
	OpCheckRows       Op = "check.rows"         // RowVerdicts and a batch → RowVerdicts
	OpSpellRows       Op = "check.spell"        // sdk.SpellRequest and a batch → a batch
	OpRenderRows      Op = "rows.render"        // sdk.RenderOptions and a batch → sdk.Statements
	OpDescribeTables  Op = "tables.describe"    // sdk.Scope → sdk.Design
	OpTranslate       Op = "tables.translate"   // sdk.Design → sdk.Translation
	OpMakeTestTable   Op = "test.make"          // sdk.TableDesign → none
	OpDropTestTable   Op = "test.drop"          // sdk.TableName → none
	OpLoadTestRows    Op = "test.load"          // a batch → none
	OpDumpTestRows    Op = "test.dump"          // sdk.Shape → a batch
)

// Message is a call's arguments, or its reply.
type Message struct {
	Head, Body []byte
}

// The statuses of a reply.
const (
	StatusOK    = 0
	StatusError = 1 // the head is an sdk.Error
)

// Pairs asks about objects.
type Pairs struct {
	Pairs []sdk.Pair `json:"pairs"`
}

// Renderings answers OpRenderDDL.
type Renderings struct {
	Rendered []sdk.Rendered `json:"rendered"`
}

// Verdicts answers OpCheckStructure.
type Verdicts struct {
	Verdicts []sdk.Verdict `json:"verdicts"`
}

// RowVerdicts asks for OpCheckRows, and answers it.
type RowVerdicts struct {
	Verdicts []sdk.RowVerdict `json:"verdicts,omitempty"`
}

// Statement asks for OpApplyDDL.
type Statement struct {
	SQL string `json:"sql"`
}

// Relations asks for OpReadCounters.
type Relations struct {
	Relations []sdk.TableName `json:"relations"`
}

// Counters answers OpReadCounters, and asks for OpAdvanceCounters.
type Counters struct {
	Counters []sdk.Counter `json:"counters"`
}

// BatchBounds says when a batch is full. Its last row may take it past MaxBytes.
type BatchBounds struct {
	MaxRows  int `json:"max_rows"`
	MaxBytes int `json:"max_bytes"`
}

// Progress comes with each batch of a chunk.
type Progress struct {
	Done bool `json:"done,omitempty"`
}

// ChangeBounds asks for OpNextChanges.
type ChangeBounds struct {
	BatchBounds
	WaitMillis int `json:"wait_millis,omitempty"`
}

// Entries answers OpLoadState.
type Entries struct {
	Entries []sdk.StateEntry `json:"entries"`
}

// Locks asks for OpTryLock.
type Locks struct {
	Names []string `json:"names"`
}

// Locked answers OpTryLock.
type Locked struct {
	Locked bool `json:"locked,omitempty"`
}

// Findings answers OpPrecheck.
type Findings struct {
	Findings []sdk.Finding `json:"findings"`
}
