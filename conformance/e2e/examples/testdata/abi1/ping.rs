//! The source of ping.wasm: a sink that uses every import on a Redis server, logs the results, and keeps no row.

#[path = "../../../../../plugins/examples/rust/caisson/mod.rs"]
mod caisson;

use caisson::json::Json;
use caisson::{batch::Reader, Plugin, Reply, Result};

const INFO: &str = r#"{"name": "ping", "version": "1", "roles": ["write_rows"], "wants": {"network": true}}"#;

mod host {
    #[link(wasm_import_module = "caisson")]
    extern "C" {
        pub fn log(level: i32, address: *const u8, length: usize);
        pub fn dial(address: *const u8, length: usize) -> i32;
        pub fn read(handle: i32, address: *mut u8, capacity: usize) -> i32;
        pub fn write(handle: i32, address: *const u8, length: usize) -> i32;
        pub fn ready(handle: i32, milliseconds: i32) -> i32;
        pub fn start_tls(handle: i32) -> i32;
        pub fn close(handle: i32) -> i32;
        pub fn last_error(address: *mut u8, capacity: usize) -> i32;
    }
}

struct Ping;

fn open(config: &Json) -> Result<Ping> {
    let endpoint = config.get("endpoint");
    let (address, ping, mut buffer) =
        (format!("{}:{}", endpoint.get("host").text(), endpoint.get("port")), b"PING\r\n", [0; 999]);
    unsafe {
        let handle = host::dial(address.as_ptr(), address.len());
        let mut line = format!("tls {}, ready {}", host::start_tls(handle), host::ready(handle, 0));
        line += &format!(
            ", wrote {}, ready {}",
            host::write(handle, ping.as_ptr(), ping.len()),
            host::ready(handle, 10_000)
        );
        let size = host::read(handle, buffer.as_mut_ptr(), buffer.len()) as usize;
        line += &format!(", read {}, closed {}", String::from_utf8_lossy(&buffer[..size]).trim(), host::close(handle));
        line += &format!(", wrote {}", host::write(handle, ping.as_ptr(), ping.len()));
        let size = host::last_error(buffer.as_mut_ptr(), buffer.len()) as usize;
        line += &format!(", for a reason: {}", !Json::parse(&buffer[..size])?.get("message").text().is_empty());
        host::log(1, line.as_ptr(), line.len());
    }
    Ok(Ping)
}

impl Plugin for Ping {
    fn call(&mut self, op: &str, _head: &Json, body: &[u8]) -> Result<Reply> {
        Ok(match op {
            "write.rows" => Reply::head(format!(r#"{{"rows":{}}}"#, Reader::new(body)?.remaining())),
            _ => Reply::default(),
        })
    }
}
