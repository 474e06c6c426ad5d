//! The CMS's paged list.

use demo_cms::SITE;
use site_agent_tools::cms::{Content, Filter, PageRequest, View};

use crate::open_sample_cms;

#[tokio::test]
async fn list_page_concatenates_to_the_filtered_list() {
    let (cms, _data_directory) = open_sample_cms().await;
    let site = SITE.into();
    let mut filters = vec![Filter::default(); 4];
    filters[1].kind = Some("post".into());
    filters[2].section = Some("/news".into());
    filters[3].locale = Some("xx".into());
    for view in [View::Published, View::Latest] {
        for filter in &filters {
            let mut expected = cms.list(&site, view, &Filter::default()).await.unwrap();
            expected.retain(|entity| filter.matches(entity));
            assert_eq!(expected.is_empty(), filter.locale.is_some(), "{filter:?}");
            let mut actual = Vec::new();
            let mut request = Some(PageRequest::new(2, None));
            while let Some(current) = request {
                let page = cms.list_page(&site, view, filter, &current).await.unwrap();
                assert!(page.entities.len() <= 2);
                actual.extend(page.entities);
                request = page.next_cursor.map(|cursor| PageRequest::new(2, Some(cursor)));
            }
            assert_eq!(actual, expected, "{view:?} {filter:?}");
        }
    }
}
