//! Handler return types. Each one builds its response and describes itself for OpenAPI.

use http::{Response, StatusCode};
use schemars::JsonSchema;
use serde::Serialize;

use super::input::Json;
use super::operation::Operation;
use super::response::{Body, JSON, build_json_response};
use super::views::RunView;

pub(super) trait Output {
    fn into_response(self) -> Response<Body>;

    fn describe(operation: &mut Operation<'_>);
}

impl Output for () {
    fn into_response(self) -> Response<Body> {
        let mut response = Response::new(Body::from(""));
        *response.status_mut() = StatusCode::NO_CONTENT;
        response
    }

    fn describe(operation: &mut Operation<'_>) {
        operation.add_no_content_response();
    }
}

impl<T: Serialize + JsonSchema> Output for Json<T> {
    fn into_response(self) -> Response<Body> {
        build_json_response(StatusCode::OK, JSON, &self.0)
    }

    fn describe(operation: &mut Operation<'_>) {
        operation.add_json_response::<T>(StatusCode::OK, "Done");
    }
}

pub(super) struct Created<T>(pub T);

impl<T: Serialize + JsonSchema> Output for Created<T> {
    fn into_response(self) -> Response<Body> {
        build_json_response(StatusCode::CREATED, JSON, &self.0)
    }

    fn describe(operation: &mut Operation<'_>) {
        operation.add_json_response::<T>(StatusCode::CREATED, "Created");
    }
}

/// A run that the request started, and that may have ended by now.
pub(super) struct StartedRun(pub RunView);

impl Output for StartedRun {
    fn into_response(self) -> Response<Body> {
        let is_finished = self.0.run.status.is_finished();
        build_json_response(
            if is_finished { StatusCode::OK } else { StatusCode::ACCEPTED },
            JSON,
            &self.0,
        )
    }

    fn describe(operation: &mut Operation<'_>) {
        operation
            .add_json_response::<RunView>(StatusCode::OK, "The run has ended; its status says how");
        operation.add_json_response::<RunView>(
            StatusCode::ACCEPTED,
            "The run goes on; follow it by its id",
        );
    }
}
