//! Validates the adapters and the mock against Google's discovery documents.

use serde_json::Value;

use super::mock::MockGoogle;
use super::{fetch_stats, get_search_coverage};

fn read_document(name: &str) -> Value {
    let directory =
        std::env::var("GOOGLE_DISCOVERY").expect("GOOGLE_DISCOVERY names the documents' directory");
    serde_json::from_slice(&std::fs::read(format!("{directory}/{name}.json")).unwrap()).unwrap()
}

fn assert_matches_schema(document: &Value, schema: &Value, value: &Value, json_path: &str) {
    if let Some(name) = schema["$ref"].as_str() {
        return assert_matches_schema(document, &document["schemas"][name], value, json_path);
    }
    match (schema["type"].as_str(), value) {
        (Some("object"), Value::Object(fields)) => fields.iter().for_each(|(name, field)| {
            assert_matches_schema(
                document,
                &schema["properties"][name],
                field,
                &format!("{json_path}.{name}"),
            );
        }),
        (Some("array"), Value::Array(items)) => {
            items.iter().for_each(|item| {
                assert_matches_schema(document, &schema["items"], item, json_path)
            });
        }
        (Some("string"), Value::String(text)) => {
            assert!(
                schema["enum"].as_array().is_none_or(|variants| variants.contains(value)),
                "{json_path}"
            );
            assert!(schema["format"] != "int64" || text.parse::<i64>().is_ok(), "{json_path}");
        }
        (Some("integer"), _) if value.is_i64() => {}
        (Some("number"), Value::Number(_)) | (Some("boolean"), Value::Bool(_)) => {}
        _ => panic!("{json_path} is {value}, and its description is {schema}"),
    }
}

#[tokio::test]
#[ignore = "needs the discovery documents of google-api-python-client in GOOGLE_DISCOVERY"]
async fn google_requests_and_responses_match_discovery_documents() {
    let ga4 = read_document("analyticsdata.v1beta");
    let console = read_document("searchconsole.v1");
    for rows in [0, 3, 25_001] {
        let mock = MockGoogle::with_rows(rows);
        fetch_stats(&mock, 30_000).await.unwrap();
        get_search_coverage(&mock).await.unwrap();
        for exchange in mock.log.lock().unwrap().iter() {
            let (document, method, parameter, id) = if exchange.url.contains("runReport") {
                (
                    &ga4,
                    &ga4["resources"]["properties"]["methods"]["runReport"],
                    "{propertiesId}",
                    "123",
                )
            } else {
                let method = &console["resources"]["searchanalytics"]["methods"]["query"];
                (&console, method, "{siteUrl}", "https%3A%2F%2Fexample.org%2F")
            };
            let path = method["flatPath"].as_str().unwrap().replace(parameter, id);
            assert_eq!(exchange.url, format!("{}{path}", document["baseUrl"].as_str().unwrap()));
            assert_eq!(method["httpMethod"], exchange.method);
            let scope = exchange.authorization.strip_prefix("Bearer main ").unwrap();
            assert!(method["scopes"].as_array().unwrap().contains(&scope.into()));
            assert_matches_schema(document, &method["request"], &exchange.request, "request");
            assert_matches_schema(document, &method["response"], &exchange.reply, "reply");
        }
    }
    // The documents state limits only in descriptions.
    for (document, schema, field, expected_text) in [
        (&ga4, "RunReportRequest", "limit", "maximum of 250,000 rows"),
        (&ga4, "PropertyQuota", "concurrentRequests", "up to 10 concurrent"),
        (&ga4, "PropertyQuota", "serverErrorsPerProjectPerHour", "up to 10 server errors"),
        (&console, "SearchAnalyticsQueryRequest", "rowLimit", "from 1 to 25,000"),
    ] {
        let description = &document["schemas"][schema]["properties"][field]["description"];
        assert!(description.as_str().unwrap().contains(expected_text), "{description}");
    }
}
