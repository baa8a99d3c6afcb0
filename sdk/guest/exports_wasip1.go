package guest

import (
	"context"
	"encoding/json"
	"runtime/debug"
	"unsafe"

	"github.com/caisson-dts/caisson/sdk"
	"github.com/caisson-dts/caisson/sdk/abi"
)

// These are globals so that the collector keeps what the host is about to write or read.
var (
	server  *abi.Server
	request []byte
	reply   abi.Message
	result  [5]uint32
)

func serve(plugin sdk.Plugin) {
	server = abi.NewServer(plugin, host{})
	debug.SetGCPercent(latePercent)
}

//go:wasmexport caisson_abi_v1
func marker() {}

//go:wasmexport caisson_buffer
func buffer(size uint32) uint32 {
	collect(len(request) + len(reply.Head) + len(reply.Body))
	if uint32(cap(request)) < size {
		// Some slack, as batches vary a little in size.
		request = make([]byte, size, size+min(size/4, 1<<20))
	}
	request = request[:size]
	return address(request)
}

//go:wasmexport caisson_call
func call(opLen, headLen, bodyLen uint32) uint32 {
	op, rest := abi.Op(request[:opLen]), request[opLen:]
	var err error
	if server == nil {
		err = sdk.Errorf(sdk.CodeInternal, "the plugin did not call guest.Serve from an init function")
	} else {
		reply, err = server.Call(context.Background(), op, abi.Message{Head: rest[:headLen], Body: rest[headLen:][:bodyLen]})
	}
	status := uint32(abi.StatusOK)
	if err != nil {
		head, _ := json.Marshal(sdk.AsError(err)) // three strings always encode
		status, reply = abi.StatusError, abi.Message{Head: head}
	}
	result = [5]uint32{status, address(reply.Head), uint32(len(reply.Head)), address(reply.Body), uint32(len(reply.Body))}
	return uint32(uintptr(unsafe.Pointer(&result)))
}

func address(b []byte) uint32 { return uint32(uintptr(unsafe.Pointer(unsafe.SliceData(b)))) }
