//! The order of the layers, and the absence of import cycles.

mod imports;

use imports::ImportGraph;

/// A layer imports only from itself and those before it.
const LAYERS: [&str; 12] = [
    "util",
    "model",
    "channel",
    "connection",
    "domain",
    "store",
    "repository",
    "runtime",
    "service",
    "executor",
    "worker",
    "api",
];

/// The crate's root re-exports every layer, so it comes last.
fn get_layer_index(module: &[String]) -> usize {
    module.first().map_or(LAYERS.len(), |name| {
        let index = LAYERS.iter().position(|layer| layer == name);
        index.unwrap_or_else(|| panic!("the module `{name}` is in no layer"))
    })
}

#[test]
fn core_layers_import_only_from_lower_layers() {
    for (module, file) in ImportGraph::load("agent-core").0 {
        for import in &file.imports {
            assert!(
                get_layer_index(import) <= get_layer_index(&module),
                "{module:?} imports from {import:?}"
            );
        }
    }
}

#[test]
fn core_has_no_import_cycle_but_the_start_of_a_follow_up_run() {
    assert_eq!(
        ImportGraph::load("agent-core").list_files_in_cycles(),
        ["executor::attempt", "executor::finish", "executor::follow_up", "executor::local"]
    );
}

#[test]
fn sibling_crates_have_no_import_cycle() {
    for directory in ["agent-admin", "agent-providers", "agent-tools"] {
        assert_eq!(ImportGraph::load(directory).list_files_in_cycles(), [""; 0], "in {directory}");
    }
}

#[test]
fn shared_types_have_methods_only_in_their_own_module() {
    let graph = ImportGraph::load("agent-core");
    for (type_name, home) in [
        ("Site", "api"),
        ("Agents", "api"),
        ("SiteContext", "service::context"),
        ("Engine", "runtime::engine"),
        ("Repository", "repository"),
    ] {
        let files = graph.0.iter().filter(|(_, file)| file.implemented_types.contains(type_name));
        let modules = Vec::from_iter(files.map(|(module, _)| module.join("::")));
        assert!(!modules.is_empty(), "`{type_name}` has no methods");
        assert!(
            modules.iter().all(|module| module.starts_with(home)),
            "`{type_name}`: {modules:?}"
        );
    }
}

#[test]
fn architecture_page_names_every_core_module() {
    let page_path = concat!(env!("CARGO_MANIFEST_DIR"), "/../docs/architecture.md");
    let page = std::fs::read_to_string(page_path).unwrap();
    for name in ImportGraph::load("agent-core").0.keys().filter_map(|module| module.last()) {
        assert!(page.contains(&format!("`{name}`")), "the module map lacks `{name}`");
    }
}
