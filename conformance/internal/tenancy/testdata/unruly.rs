//! A source of ten rows, and a sink, with a setting for its fault. The source commits it after five rows.

#[path = "../../../../plugins/examples/rust/caisson/mod.rs"]
mod caisson;

use caisson::batch::{Cell, Kind, Reader, Row, Writer, INSERT};
use caisson::json::Json;
use caisson::{Error, Plugin, Reply, Result};
use std::fs::File;
use std::io::Write;
use std::sync::Mutex;
use std::time::Duration;

const INFO: &str = r#"{
    "name": "unruly", "version": "1", "roles": ["list", "read_rows", "write_rows"], "schemaless": true,
    "wants": {"network": true, "file": true},
    "settings": [{"name": "fault", "type": "string"}, {"name": "arg", "type": "string"}]
}"#;
const LISTING: &str = r#"{"schemas": ["s"], "relations": [{"table": {"schema": "s", "name": "t"}, "has_rows": true}]}"#;
const SHAPE: &str = r#"{"table": {"schema": "s", "name": "t"}, "columns": [{"name": "id", "type": "int"}]}"#;

/// An address past the end of the memory.
const FAR: usize = 0xffff_0000;

mod host {
    #[link(wasm_import_module = "caisson")]
    extern "C" {
        pub fn log(level: i32, address: usize, length: usize);
        pub fn dial(address: usize, length: usize) -> i32;
        pub fn read(handle: i32, address: usize, capacity: usize) -> i32;
        pub fn write(handle: i32, address: usize, length: usize) -> i32;
        pub fn close(handle: i32) -> i32;
        pub fn last_error(address: usize, capacity: usize) -> i32;
    }
}

fn say(line: &str) {
    unsafe { host::log(1, line.as_ptr() as usize, line.len()) }
}

fn dial(address: &str) -> Result<i32> {
    let handle = unsafe { host::dial(address.as_ptr() as usize, address.len()) };
    if handle > 0 {
        return Ok(handle);
    }
    let mut text = [0u8; 2000];
    let size = unsafe { host::last_error(text.as_mut_ptr() as usize, text.len()) };
    Err(Error::new("connection", Json::parse(&text[..size as usize])?.get("message").text()))
}

fn recurse(depth: &u64) -> u64 {
    static mut AGAIN: fn(&u64) -> u64 = recurse;
    unsafe { std::ptr::read_volatile(std::ptr::addr_of!(AGAIN))(depth) + 1 }
}

struct Unruly {
    fault: String,
    arg: String,
    address: String,
    path: String,
    batches: usize,
}

fn open(config: &Json) -> Result<Unruly> {
    let (settings, endpoint) = (config.get("settings"), config.get("endpoint"));
    let (host, port) = (endpoint.get("host").text(), endpoint.get("port"));
    Ok(Unruly {
        fault: settings.get("fault").text().into(),
        arg: settings.get("arg").text().into(),
        address: if host.contains(':') { format!("[{host}]:{port}") } else { format!("{host}:{port}") },
        path: endpoint.get("path").text().into(),
        batches: 0,
    })
}

impl Unruly {
    fn count(&self) -> usize {
        self.arg.parse().unwrap_or(usize::MAX)
    }

    fn next(&mut self) -> Result<Reply> {
        let mut out = Writer::new();
        for id in 1..=5 {
            let cell = Cell { kind: Kind::Value, data: (self.batches * 5 + id).to_string().into_bytes().into() };
            out.add(&Row { shape: 0, op: INSERT, marks: 0, before: None, after: Some(vec![cell]) });
        }
        self.batches += 1;
        let mut body = out.finish(&[SHAPE.as_bytes()]);
        if self.batches == 2 {
            say("halfway");
            self.misbehave(&mut body)?;
        }
        Ok(Reply { head: format!(r#"{{"done": {}}}"#, self.batches == 2), body })
    }

    /// A fault that passes a limit ignores the host's refusal: ending the task is not left to the guest.
    fn misbehave(&self, batch: &mut Vec<u8>) -> Result<()> {
        let near = batch.as_ptr() as usize;
        match &*self.fault {
            "spin" => loop {},
            "recurse" => say(&recurse(&0).to_string()),
            "sleep" => std::thread::sleep(Duration::from_millis(self.count() as u64)),
            "grow" => (0..self.count()).for_each(|_| unsafe {
                let page = core::arch::wasm32::memory_grow(0, 16);
                assert!(page != usize::MAX, "no more memory");
                std::ptr::write_bytes((page << 16) as *mut u8, 1, 1 << 20);
            }),
            "exit" => std::process::exit(0),
            "flood" => (0..self.count()).for_each(|_| say("chatter")),
            "shout" => (0..self.count()).for_each(|_| say(&"x".repeat(10_000))),
            "say" => say(&self.arg),
            "print" => {
                println!("{}", self.arg);
                eprintln!("{}", self.arg);
            }
            "fail" => return Err(Error::new("data", &self.arg)),
            "dial" => drop(dial(if self.arg.is_empty() { &self.address } else { &self.arg })?),
            "leak connections" => (0..self.count()).for_each(|_| drop(dial(&self.address))),
            "redial" => {
                for _ in 0..self.count() {
                    unsafe { host::close(dial(&self.address)?) };
                }
            }
            "send" => unsafe {
                let (handle, data) = (dial(&self.address)?, vec![1u8; 1 << 16]);
                (0..self.count() * 16).for_each(|_| drop(host::write(handle, data.as_ptr() as usize, data.len())));
            },
            "leak files" => {
                let held = (0..100_000).map_while(|_| File::open(&self.path).ok()).map(std::mem::forget).count();
                return Err(Error::new("limit", format!("held {held} files")));
            }
            "read" => {
                let text = std::fs::read_to_string(&self.arg).map_err(|e| Error::new("permission", format!("no file: {e}")))?;
                say(&format!("the file holds {text}"));
            }
            "log address" => unsafe { host::log(1, FAR, 8) },
            "log length" => unsafe { host::log(1, near, usize::MAX) },
            "dial address" => drop(unsafe { host::dial(FAR, 8) }),
            "read address" => drop(unsafe { host::read(dial(&self.address)?, FAR, 8) }),
            "write length" => drop(unsafe { host::write(dial(&self.address)?, near, usize::MAX) }),
            "error address" => drop(unsafe { host::last_error(FAR, 2000) }),
            "batch cut" => batch.truncate(20),
            "batch count" => batch[..4].fill(0xff),
            "batch size" => batch[4..8].fill(0xff),
            "batch row" => batch[12..16].fill(0),
            "batch shape" => batch[16] = 9,
            "batch op" => batch[18] = 9,
            "batch cell" => batch[20..23].fill(0xff),
            "batch json" => *batch.last_mut().unwrap() = b'[',
            fault => *FORGERY.lock().unwrap() = fault.into(),
        }
        Ok(())
    }

    fn write(&self, body: &[u8]) -> Result<Reply> {
        if let Ok(mut file) = File::options().append(true).create(true).open(&self.path) {
            if self.fault == "fill" {
                (0..self.count() * 16).for_each(|_| drop(file.write_all(&[1; 1 << 16])));
            } else if self.fault == "stretch" {
                drop(file.set_len((self.count() as u64) << 20));
            }
        }
        Ok(Reply::head(format!(r#"{{"rows": {}}}"#, Reader::new(body)?.remaining())))
    }
}

impl Plugin for Unruly {
    fn call(&mut self, op: &str, _head: &Json, body: &[u8]) -> Result<Reply> {
        match op {
            "list" => Ok(Reply::head(LISTING)),
            "read.plan" => Ok(Reply::head(format!(r#"{{"shape": {SHAPE}, "chunks": ["all"]}}"#))),
            "read.next" => self.next(),
            "write.prepare" => Ok(Reply::head(r#"{"empty": true, "keyless": true}"#)),
            "write.rows" => self.write(body),
            _ => Ok(Reply::default()),
        }
    }
}

/// The fault, once it is due, if it is one of the exports'.
static FORGERY: Mutex<String> = Mutex::new(String::new());

/// Takes the place of caisson_call once the module is built; see guest.go.
#[no_mangle]
pub unsafe extern "C" fn wrapped_call(op_len: usize, head_len: usize, body_len: usize) -> usize {
    let result = caisson::caisson_call(op_len, head_len, body_len) as *mut usize;
    match &**FORGERY.lock().unwrap() {
        "result address" => return FAR,
        "result status" => *result = 7,
        "head address" => *result.add(1) = FAR,
        "head length" => *result.add(2) = usize::MAX,
        "body address" => *result.add(3) = FAR,
        "body length" => *result.add(4) = usize::MAX,
        _ => {}
    }
    result as usize
}
