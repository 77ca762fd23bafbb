//! The handshake and the gRPC server.

use std::convert::Infallible;
use std::error::Error;
use std::path::PathBuf;
use std::sync::Arc;

use bytes::Bytes;
use h2::RecvStream;
use h2::server::SendResponse;
use http::{HeaderMap, Request, Response};
use orogen_plugin::wire::{self, Method};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpListener;

use crate::service::Calls;
use crate::tls::Tls;
use crate::{Flavor, log};

pub(crate) type Outcome<T> = Result<T, Box<dyn Error + Send + Sync>>;

struct Server {
    flavor: Flavor,
    service: Box<dyn Calls>,
    tls: Option<Tls>,
}

pub(crate) fn serve(flavor: Flavor, service: Box<dyn Calls>) -> Outcome<Infallible> {
    log("started");
    let client_certificate = std::env::var("PLUGIN_CLIENT_CERT").ok();
    let server = Arc::new(Server {
        flavor,
        service,
        tls: client_certificate.as_deref().map(Tls::new).transpose()?,
    });
    let runtime = tokio::runtime::Builder::new_current_thread().enable_io().build()?;
    runtime.block_on(async {
        // Like every plugin, it leaves Ctrl-C to the engine.
        tokio::spawn(async { while tokio::signal::ctrl_c().await.is_ok() {} });
        tokio::task::yield_now().await;
        #[cfg(unix)]
        if flavor != Flavor::OldSdk {
            let listener = tokio::net::UnixListener::bind(socket_path())?;
            server.announce(&format!("unix|{}", socket_path().display()));
            loop {
                tokio::spawn(server.clone().accept(listener.accept().await?.0));
            }
        }
        let listener = TcpListener::bind("127.0.0.1:0").await?;
        server.announce(&format!("tcp|{}", listener.local_addr()?));
        loop {
            let socket = listener.accept().await?.0;
            socket.set_nodelay(true)?;
            tokio::spawn(server.clone().accept(socket));
        }
    })
}

fn socket_path() -> PathBuf {
    let folder = std::env::var_os("PLUGIN_UNIX_SOCKET_DIR");
    let name = format!("plugin{}", std::process::id());
    folder.map_or_else(std::env::temp_dir, PathBuf::from).join(name)
}

impl Server {
    fn announce(&self, address: &str) {
        let certificate = self.tls.as_ref().map_or("", |tls| &tls.announcement);
        println!("1|{}|{address}|grpc|{certificate}", self.flavor.protocol() as u32);
    }

    async fn accept(self: Arc<Self>, socket: impl AsyncRead + AsyncWrite + Unpin) -> Outcome<()> {
        match self.tls.as_ref().map(|tls| tls.acceptor.clone()) {
            Some(acceptor) => {
                let socket = acceptor.accept(socket).await?;
                log("authenticated");
                self.converse(socket).await
            }
            None => self.converse(socket).await,
        }
    }

    async fn converse(self: Arc<Self>, socket: impl AsyncRead + AsyncWrite + Unpin) -> Outcome<()> {
        let mut connection = h2::server::handshake(socket).await?;
        while let Some((request, response)) = connection.accept().await.transpose()? {
            tokio::spawn(self.clone().answer(request, response));
        }
        Ok(())
    }

    async fn answer(
        self: Arc<Self>,
        request: Request<RecvStream>,
        mut response: SendResponse<Bytes>,
    ) -> Outcome<()> {
        let path = request.uri().path();
        if path == wire::SHUTDOWN_PATH {
            log("Shutdown");
            let _ = std::fs::remove_file(socket_path());
            std::process::exit(0);
        }
        let protocol = self.flavor.protocol();
        let method = Method::ALL.iter().find(|it| it.path(protocol) == path);
        let head = Response::builder().header("content-type", "application/grpc");
        let Some(&method) = method.filter(|method| self.service.has(**method)) else {
            response.send_response(head.header("grpc-status", "12").body(())?, true)?;
            return Ok(());
        };

        log(method.name());
        let message = wire::frame::Reader::new(request.into_body()).next().await?;
        let call = move || self.service.call(method, message.unwrap_or_default());
        let result = tokio::task::spawn_blocking(call).await?;
        let mut body = response.send_response(head.body(())?, false)?;
        let mut trailers = HeaderMap::new();
        trailers.insert("grpc-status", if result.is_ok() { 0 } else { 2 }.into());
        match result {
            Ok(frame) => body.send_data(frame, false)?,
            Err(error) => drop(trailers.insert("grpc-message", error.to_string().parse()?)),
        }
        Ok(body.send_trailers(trailers)?)
    }
}
