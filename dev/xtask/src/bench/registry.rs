//! A module registry on loopback, which serves `NAMESPACE/NAME/SYSTEM/VERSION/module.tar.gz`.

use std::fs;
use std::io::{self, BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::path::{Path, PathBuf};
use std::thread;

const ARCHIVE: &str = "module.tar.gz";

/// Serves until the program ends, and gives the CLI configuration that leads to it.
pub fn serve(root: PathBuf) -> io::Result<String> {
    let listener = TcpListener::bind("127.0.0.1:0")?;
    let url = format!("http://{}/", listener.local_addr()?);
    thread::spawn(move || {
        for stream in listener.incoming().flatten() {
            let root = root.clone();
            // A failure here shows as a failure of the client's `init`.
            thread::spawn(move || answer(stream, &root).ok());
        }
    });
    let host =
        |name| format!("host {name:?} {{\n  services = {{ \"modules.v1\" = {url:?} }}\n}}\n");
    Ok(host("registry.opentofu.org") + &host("registry.terraform.io"))
}

fn answer(mut stream: TcpStream, root: &Path) -> io::Result<()> {
    let head = BufReader::new(&stream).lines().map_while(Result::ok);
    let head: Vec<_> = head.take_while(|line| !line.is_empty()).collect();
    let path = head.first().and_then(|line| line.split(' ').nth(1)).unwrap_or_default();
    let (folder, last) = path.trim_start_matches('/').rsplit_once('/').unwrap_or_default();
    let folder = root.join(folder);
    let (status, header, body) = match last {
        "versions" => ("200 OK", "Content-Type: application/json".into(), versions(&folder)?),
        "download" => ("204 No Content", format!("X-Terraform-Get: ./{ARCHIVE}"), Vec::new()),
        ARCHIVE => {
            ("200 OK", "Content-Type: application/gzip".into(), fs::read(folder.join(last))?)
        }
        _ => ("404 Not Found", "Content-Type: text/plain".into(), Vec::new()),
    };
    let length = body.len();
    write!(stream, "HTTP/1.1 {status}\r\n{header}\r\nContent-Length: {length}\r\n")?;
    stream.write_all(b"Connection: close\r\n\r\n")?;
    stream.write_all(&body)
}

fn versions(module: &Path) -> io::Result<Vec<u8>> {
    let entry = |entry: fs::DirEntry| format!(r#"{{"version":{:?}}}"#, entry.file_name());
    let entries = fs::read_dir(module)?.map(|found| found.map(entry));
    let entries = entries.collect::<io::Result<Vec<_>>>()?.join(",");
    Ok(format!(r#"{{"modules":[{{"versions":[{entries}]}}]}}"#).into_bytes())
}
