//! JSON-RPC messages as lines on a socket.

use std::io;

use jsonrpsee::core::client::{ReceivedMessage, TransportReceiverT, TransportSenderT};
use tokio::{
    io::{AsyncBufReadExt, AsyncWriteExt, BufReader},
    net::{
        UnixStream,
        unix::{OwnedReadHalf, OwnedWriteHalf},
    },
};

pub struct Sender(OwnedWriteHalf);
pub struct Receiver(BufReader<OwnedReadHalf>);

pub fn over(stream: UnixStream) -> (Sender, Receiver) {
    let (reader, writer) = stream.into_split();
    (Sender(writer), Receiver(BufReader::with_capacity(64 << 10, reader)))
}

impl TransportSenderT for Sender {
    type Error = io::Error;

    async fn send(&mut self, mut message: String) -> io::Result<()> {
        message.push('\n');
        self.0.write_all(message.as_bytes()).await
    }
}

impl TransportReceiverT for Receiver {
    type Error = io::Error;

    async fn receive(&mut self) -> io::Result<ReceivedMessage> {
        let mut line = Vec::new();
        self.0.read_until(b'\n', &mut line).await?;
        match line.pop() {
            Some(b'\n') => Ok(ReceivedMessage::Bytes(line)),
            _ => Err(io::ErrorKind::UnexpectedEof.into()),
        }
    }
}
