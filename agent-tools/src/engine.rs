//! The interface between tools and `site-agent-core`. It is not for hosts, and changes without
//! notice.

use std::sync::{Arc, OnceLock};

use serde_json::Value;

use crate::coerce::coerce_object;
use crate::handler::Parse;
use crate::schema::{ArgumentAliases, SchemaError, SchemaSource, Validator, inline_schema};
use crate::tool::AnyTool;

pub use crate::call::{CONTEXT_NOTE_PREFIX, Call, CallOutput, FollowUp, RunScope, ToolServices};
pub use crate::coerce::parse_coerced;
pub use crate::context::get_call;
pub use crate::definition::{ApprovalPolicy, FinalizerRole, ToolDefinition};
pub use crate::error::ToolErrorKind;
pub use crate::handler::{CallTargets, CleanupFuture, PreparedCall, PreviewFuture};
pub use crate::schema::ToolDeclaration;
pub use crate::secret::ends_in_secret_name;

/// A tool bound to its host.
pub struct BoundTool {
    pub definition: ToolDefinition,
    pub declaration: ToolDeclaration,
    aliases: ArgumentAliases,
    validator: Validator,
    /// Computed for the first call that needs coercion.
    inlined_schema: OnceLock<Option<Value>>,
    parser: Box<dyn Parse>,
}

impl std::fmt::Debug for BoundTool {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("BoundTool").field("name", &self.definition.name).finish_non_exhaustive()
    }
}

impl BoundTool {
    pub fn new<H>(tool: AnyTool<H>, host: Arc<H>) -> Result<Self, SchemaError> {
        let definition = tool.definition;
        let source = get_schema_source(&definition);
        let validator = Validator::new(&definition.schema, source)?;
        let (declaration, aliases) =
            ToolDeclaration::new(&definition.description, &definition.schema, source)?;
        Ok(Self {
            definition,
            declaration,
            aliases,
            validator,
            inlined_schema: OnceLock::new(),
            parser: tool.handler.bind(host),
        })
    }

    /// Restores the original argument names, then validates and deserializes `arguments`. On
    /// failure, retries with values coerced to their declared types; the result is deterministic.
    /// The error message is for the model.
    pub fn prepare(&self, arguments: &str) -> Result<Box<dyn PreparedCall + '_>, String> {
        let arguments = &*self.aliases.restore_names(arguments)?;
        if self.definition.checks_arguments {
            // Such a tool deserializes loosely, so only the schema reveals a mismatched type.
            let is_valid = self.validator.is_valid(arguments);
            let coerced = if is_valid { None } else { self.coerce_arguments(arguments) };
            return self.parser.parse(coerced.as_deref().unwrap_or(arguments));
        }
        self.validate_and_parse(arguments).or_else(|error| {
            self.validate_and_parse(&self.coerce_arguments(arguments).ok_or(error)?)
        })
    }

    fn validate_and_parse(&self, arguments: &str) -> Result<Box<dyn PreparedCall + '_>, String> {
        self.validator
            .validate_arguments(arguments)
            .map_err(|error| self.aliases.explain_aliases(error))?;
        self.parser.parse(arguments)
    }

    fn coerce_arguments(&self, arguments: &str) -> Option<String> {
        let schema = self.inlined_schema.get_or_init(|| {
            let source = get_schema_source(&self.definition);
            inline_schema(&self.definition.schema, source).ok().map(Value::Object)
        });
        coerce_object(arguments, schema.as_ref()?)
    }

    /// Starts the tool's [`after_run`](crate::Tool::after_run), if it has one.
    pub fn after_run(&self, call: Arc<Call>, succeeded: bool) -> Option<CleanupFuture> {
        self.parser.after_run(call, succeeded)
    }
}

fn get_schema_source(definition: &ToolDefinition) -> SchemaSource {
    if definition.third_party { SchemaSource::ThirdParty } else { SchemaSource::Host }
}
