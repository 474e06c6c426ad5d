-- The layout, theme, SEO record and member gate of a revision, as JSON. A revision without a row
-- here is plain Markdown.
CREATE TABLE IF NOT EXISTS block_pages (
    page INTEGER NOT NULL REFERENCES pages ON DELETE CASCADE,
    number INTEGER NOT NULL,
    value TEXT NOT NULL,
    PRIMARY KEY (page, number)
);

-- Every revision that is made of blocks, including those that an undo restored.
CREATE VIEW IF NOT EXISTS block_revisions AS
SELECT revisions.page, revisions.number, value FROM revisions JOIN block_pages
    ON block_pages.page = revisions.page
    AND block_pages.number = coalesce(copy_of, revisions.number);

-- Custom block types. The built-in ones are in `palette.json`.
CREATE TABLE IF NOT EXISTS block_types (id TEXT PRIMARY KEY, value TEXT NOT NULL);

CREATE TABLE IF NOT EXISTS theme_kits (version INTEGER PRIMARY KEY, value TEXT NOT NULL);

-- `id` is the digest of `bytes`. An image that is not in the library is only staged.
CREATE TABLE IF NOT EXISTS pictures (
    id TEXT PRIMARY KEY,
    alt TEXT NOT NULL,
    in_library INTEGER NOT NULL,
    media_type TEXT NOT NULL,
    bytes BLOB NOT NULL
);

-- The path of each imported image, which is also one of the `routes`.
CREATE TABLE IF NOT EXISTS picture_paths (
    path TEXT PRIMARY KEY,
    picture TEXT NOT NULL REFERENCES pictures
);

CREATE TABLE IF NOT EXISTS staged_pictures (
    picture TEXT NOT NULL REFERENCES pictures,
    thread TEXT NOT NULL,
    PRIMARY KEY (picture, thread)
);

INSERT OR IGNORE INTO theme_kits VALUES (1, '{
    "theme": {
        "colors": {"background": "#fffdf8", "surface": "#f1ece0", "text": "#22302a", "primary": "#1f6b4a", "accent": "#e0a030"},
        "fonts": {"heading": "Georgia", "body": "Verdana"},
        "typography": {"base_size": 17, "scale": 1.3, "line_height": 1.55},
        "buttons": {"radius": 6, "style": "solid"},
        "grid": {"max_width": 1080, "gutter": 24}
    },
    "voice": "Plain, warm and brief."
}');
