//! The errors that a caller of the API can branch on.

use std::fmt;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ErrorCode {
    Failed = -32000,
    NotFound = -32001,
    Busy = -32002,
    Untrusted = -32003,
    NoModel = -32004,
    InvalidParams = -32602,
}

impl ErrorCode {
    pub const ALL: [(Self, &str); 6] = [
        (Self::Failed, "The request could not be carried out; the message says why."),
        (Self::NotFound, "No such session or open question."),
        (Self::Busy, "A run is going, or the daemon is stopping."),
        (Self::Untrusted, "The project's settings need the user's trust."),
        (Self::NoModel, "No model is set up."),
        (Self::InvalidParams, "A parameter is missing or wrong."),
    ];

    pub fn error(self, message: impl Into<String>) -> anyhow::Error {
        ApiError { code: self, message: message.into() }.into()
    }

    /// The code that `error` carries, on either side of the socket.
    pub fn of(error: &anyhow::Error) -> Self {
        error.downcast_ref::<ApiError>().map_or(Self::Failed, |error| error.code)
    }

    pub fn from_number(number: i32) -> Self {
        let mut codes = Self::ALL.into_iter().map(|(code, _)| code);
        codes.find(|code| *code as i32 == number).unwrap_or(Self::Failed)
    }
}

#[derive(Debug)]
pub struct ApiError {
    pub code: ErrorCode,
    pub message: String,
}

impl fmt::Display for ApiError {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&self.message)
    }
}

impl std::error::Error for ApiError {}
