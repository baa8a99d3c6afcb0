//! The plugin's side of the Caisson ABI, version 1: exports, calls and errors.
#![allow(dead_code)] // no plugin needs all of it

pub mod batch;
pub mod json;

use json::Json;
use std::cell::RefCell;

/// A failure, as the host is told of it.
pub struct Error {
    pub code: &'static str,
    pub retry: &'static str,
    pub message: String,
}

pub type Result<T> = std::result::Result<T, Error>;

impl Error {
    /// An error that must not be retried.
    pub fn new(code: &'static str, message: impl Into<String>) -> Error {
        Error { code, retry: "", message: message.into() }
    }

    pub fn unknown_call(op: &str) -> Error {
        Error::new("unsupported", format!("this plugin does not answer the call {op}"))
    }
}

#[derive(Default)]
pub struct Reply {
    pub head: String,
    pub body: Vec<u8>,
}

impl Reply {
    pub fn head(head: impl Into<String>) -> Reply {
        Reply { head: head.into(), body: Vec::new() }
    }

    pub fn body(body: Vec<u8>) -> Reply {
        Reply { head: String::new(), body }
    }
}

pub trait Plugin {
    /// Answers a call of one of the plugin's roles.
    fn call(&mut self, op: &str, head: &Json, body: &[u8]) -> Result<Reply>;
}

/// All that must outlive a call: the host reads the reply after it has returned.
#[derive(Default)]
struct Instance {
    request: Vec<u8>,
    reply: Reply,
    result: [u32; 5],
    plugin: Option<Box<dyn Plugin>>,
}

thread_local!(static INSTANCE: RefCell<Instance> = RefCell::default());

impl Instance {
    /// The crate's root provides INFO and open.
    fn answer(&mut self, op_len: usize, head_len: usize) -> Result<Reply> {
        let (op, rest) = self.request.split_at(op_len);
        let (head, body) = rest.split_at(head_len);
        let head = if head.is_empty() { Json::Null } else { Json::parse(head)? };
        match (&*String::from_utf8_lossy(op), &mut self.plugin) {
            ("describe", _) => return Ok(Reply::head(crate::INFO)),
            ("open", _) => self.plugin = Some(Box::new(crate::open(&head)?)),
            ("close", _) => self.plugin = None,
            (op, Some(plugin)) => return plugin.call(op, &head, body),
            (op, None) => return Err(Error::new("unsupported", format!("the call {op} came before open"))),
        }
        Ok(Reply::default())
    }
}

#[no_mangle]
pub extern "C" fn caisson_abi_v1() {}

#[no_mangle]
pub extern "C" fn caisson_buffer(size: usize) -> *mut u8 {
    INSTANCE.with(|instance| {
        let instance = &mut *instance.borrow_mut();
        instance.reply = Reply::default();
        instance.request.resize(size, 0);
        instance.request.as_mut_ptr()
    })
}

#[no_mangle]
pub extern "C" fn caisson_call(op_len: usize, head_len: usize, _body_len: usize) -> *const u32 {
    INSTANCE.with(|instance| {
        let instance = &mut *instance.borrow_mut();
        let answer = instance.answer(op_len, head_len);
        let status = answer.is_err() as u32;
        instance.reply = answer.unwrap_or_else(|e| {
            let message = json::quote(&e.message);
            Reply::head(format!(r#"{{"code":"{}","retry":"{}","message":{message}}}"#, e.code, e.retry))
        });
        let Reply { head, body } = &instance.reply;
        instance.result = [status, head.as_ptr() as u32, head.len() as u32, body.as_ptr() as u32, body.len() as u32];
        instance.result.as_ptr()
    })
}

/// Without this, the linker runs the C library's constructors before every export,
/// and those of the old target's library take memory each time.
#[cfg(all(target_os = "wasi", not(target_env = "p1")))]
#[no_mangle]
pub extern "C" fn _initialize() {
    extern "C" {
        fn __wasm_call_ctors();
    }
    unsafe { __wasm_call_ctors() }
}
