CREATE TABLE IF NOT EXISTS site (
    id INTEGER PRIMARY KEY CHECK (id = 1),
    url TEXT,
    zone TEXT NOT NULL,
    admin_origin TEXT NOT NULL DEFAULT 'http://127.0.0.1:3000', -- where a server last listened
    secret TEXT NOT NULL DEFAULT (hex(randomblob(32))) -- encrypts secrets in the agents' database
);

CREATE TABLE IF NOT EXISTS users (
    id TEXT PRIMARY KEY,
    name TEXT NOT NULL,
    role TEXT NOT NULL,
    email TEXT,
    is_agent INTEGER NOT NULL,
    section TEXT, -- the path prefix to which the role is restricted, if any
    avatar TEXT
);

CREATE TABLE IF NOT EXISTS tokens (digest BLOB PRIMARY KEY, user TEXT NOT NULL REFERENCES users);

-- Settings, menus, forms, content types and installed modules, each as JSON.
CREATE TABLE IF NOT EXISTS records (
    kind TEXT NOT NULL,
    name TEXT NOT NULL,
    value TEXT NOT NULL,
    saved_by TEXT REFERENCES users,
    saved_at INTEGER,
    PRIMARY KEY (kind, name)
);

-- `latest`, `published` and `imported` are revision numbers. A page has a draft when `latest` is
-- not `published`. Times are Unix seconds.
CREATE TABLE IF NOT EXISTS pages (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    path TEXT NOT NULL UNIQUE,
    kind TEXT NOT NULL,
    locale TEXT,
    latest INTEGER NOT NULL DEFAULT 0,
    published INTEGER,
    published_at INTEGER,
    imported INTEGER,
    locked_by TEXT REFERENCES users,
    submitted_by TEXT REFERENCES users
);

CREATE TABLE IF NOT EXISTS revisions (
    page INTEGER NOT NULL REFERENCES pages,
    number INTEGER NOT NULL,
    author TEXT REFERENCES users,
    on_behalf_of TEXT NOT NULL,
    note TEXT NOT NULL,
    saved_at INTEGER,
    owner TEXT,
    title TEXT NOT NULL,
    description TEXT NOT NULL,
    body TEXT NOT NULL,
    copy_of INTEGER, -- the revision that an undo restored as this one
    PRIMARY KEY (page, number)
);

-- A revision's fields besides its title, description and body, as in `Entity::fields`.
CREATE TABLE IF NOT EXISTS revision_fields (
    page INTEGER NOT NULL REFERENCES pages ON DELETE CASCADE,
    number INTEGER NOT NULL,
    name TEXT NOT NULL,
    value TEXT NOT NULL,
    PRIMARY KEY (page, number, name)
);

CREATE TABLE IF NOT EXISTS tags (id TEXT PRIMARY KEY, name TEXT NOT NULL);
INSERT OR IGNORE INTO tags VALUES
    ('community', 'Community'), ('families', 'Families'), ('guide', 'Guide'),
    ('repair', 'Repair'), ('workshop', 'Workshop');

-- `source_revision` is the revision of `source` that the translation `page` is current with.
CREATE TABLE IF NOT EXISTS translations (
    page INTEGER PRIMARY KEY REFERENCES pages ON DELETE CASCADE,
    source INTEGER NOT NULL REFERENCES pages ON DELETE CASCADE,
    source_revision INTEGER NOT NULL
);
CREATE INDEX IF NOT EXISTS pages_by_locale ON pages (locale) WHERE locale IS NOT NULL;

-- The version of the analysis that built the index `search`, which search.rs creates.
CREATE TABLE IF NOT EXISTS search_version (version INTEGER NOT NULL);

-- Routes other than pages: a redirect to `target`, or else a file whose size is `bytes`.
CREATE TABLE IF NOT EXISTS routes (path TEXT PRIMARY KEY, target TEXT, bytes INTEGER);

CREATE TABLE IF NOT EXISTS workstreams (
    id INTEGER PRIMARY KEY,
    name TEXT NOT NULL UNIQUE COLLATE NOCASE
);

CREATE TABLE IF NOT EXISTS workstream_pages (
    page INTEGER NOT NULL REFERENCES pages,
    workstream INTEGER NOT NULL REFERENCES workstreams,
    PRIMARY KEY (page, workstream)
);

-- A visitor's comment has no `author`, only the name that they typed. An agent's has a `topic`,
-- and is open for as long as the revision that was `live` when it was left still is.
CREATE TABLE IF NOT EXISTS comments (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    page INTEGER NOT NULL REFERENCES pages,
    author TEXT REFERENCES users,
    visitor TEXT,
    text TEXT NOT NULL,
    topic TEXT,
    live INTEGER,
    run TEXT
);
CREATE INDEX IF NOT EXISTS comments_by_page ON comments (page);

CREATE TABLE IF NOT EXISTS submissions (
    id INTEGER PRIMARY KEY,
    form TEXT NOT NULL,
    received_at INTEGER NOT NULL,
    answers TEXT NOT NULL
);

-- The visit counter. It keeps nothing about a visitor. `referrer` is a host's name, or empty.
CREATE TABLE IF NOT EXISTS visits (
    day TEXT NOT NULL,
    path TEXT NOT NULL,
    referrer TEXT NOT NULL,
    visits INTEGER NOT NULL,
    views INTEGER NOT NULL,
    PRIMARY KEY (day, path, referrer)
);

CREATE TABLE IF NOT EXISTS vitals (path TEXT NOT NULL, metric TEXT NOT NULL, value REAL NOT NULL);
CREATE INDEX IF NOT EXISTS vitals_by_path ON vitals (path, metric);

CREATE TABLE IF NOT EXISTS page_cache (page INTEGER PRIMARY KEY, html TEXT NOT NULL);

-- The undo log: the state before and after each write, as JSON. `kind` and `name` identify a
-- record, or are `page` and a page id.
CREATE TABLE IF NOT EXISTS changes (
    run TEXT NOT NULL,
    entity TEXT NOT NULL,
    kind TEXT NOT NULL,
    name TEXT NOT NULL,
    before TEXT NOT NULL,
    after TEXT NOT NULL
);
CREATE INDEX IF NOT EXISTS changes_by_run ON changes (run, entity);
CREATE TABLE IF NOT EXISTS undone (key TEXT PRIMARY KEY);

-- The outbox of events not yet relayed to the agents. Each commits with its change.
CREATE TABLE IF NOT EXISTS events (
    id TEXT NOT NULL DEFAULT (hex(randomblob(16))),
    name TEXT NOT NULL,
    target TEXT NOT NULL,
    payload TEXT NOT NULL,
    actor TEXT,
    run TEXT
);

CREATE TABLE IF NOT EXISTS receipts (key TEXT PRIMARY KEY, receipt TEXT NOT NULL);

CREATE TABLE IF NOT EXISTS notices (id TEXT PRIMARY KEY, notice TEXT NOT NULL);

-- The library never returns a webhook's URL, so a digest detects whether it has changed.
CREATE TABLE IF NOT EXISTS webhooks (id TEXT PRIMARY KEY, digest BLOB NOT NULL);
