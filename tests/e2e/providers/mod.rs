//! The HTTP providers against strict mocks of their three protocols, and the registry of models.

mod calls;
mod doctor;
mod errors;
mod llama;
mod mock;
mod network;
mod reasoning;
mod registry;
mod replies;
mod requests;
mod streams;
mod strict;
