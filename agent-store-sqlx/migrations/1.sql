CREATE TABLE site_agent_records (
    site {text} NOT NULL,
    kind {text} NOT NULL,
    id {text} NOT NULL,
    revision BIGINT NOT NULL,
    agent {text},
    parent {text},
    owner {text},
    at BIGINT,
    body {bytes} NOT NULL,
    PRIMARY KEY (site, kind, id)
);
CREATE INDEX site_agent_records_agent ON site_agent_records (site, kind, agent, id) WHERE agent IS NOT NULL;
CREATE INDEX site_agent_records_parent ON site_agent_records (site, kind, parent, id) WHERE parent IS NOT NULL;
CREATE INDEX site_agent_records_owner ON site_agent_records (site, kind, owner, id) WHERE owner IS NOT NULL;
CREATE INDEX site_agent_records_at ON site_agent_records (kind, at) WHERE at IS NOT NULL;
CREATE TABLE site_agent_journal (
    site {text} NOT NULL,
    run {text} NOT NULL,
    upto BIGINT NOT NULL,
    entries {bytes} NOT NULL,
    PRIMARY KEY (site, run, upto)
);
CREATE TABLE site_agent_queue (
    id {serial} PRIMARY KEY,
    site {text} NOT NULL,
    run {text} NOT NULL,
    lane BIGINT NOT NULL,
    slot {text} NOT NULL,
    turn BIGINT NOT NULL,
    ready BIGINT NOT NULL,
    due BIGINT NOT NULL,
    epoch BIGINT NOT NULL DEFAULT 0,
    leased BIGINT NOT NULL DEFAULT 0,
    length BIGINT NOT NULL,
    format BIGINT NOT NULL,
    worker BIGINT NOT NULL,
    UNIQUE (site, run)
);
CREATE UNIQUE INDEX site_agent_queue_turn ON site_agent_queue (site, slot) WHERE turn = 1;
CREATE INDEX site_agent_queue_waiting ON site_agent_queue (site, slot, run) WHERE turn = 0;
CREATE INDEX site_agent_queue_ready ON site_agent_queue (lane, site, due, run) WHERE turn = 1 AND ready = 1;
CREATE INDEX site_agent_queue_timers ON site_agent_queue (due) WHERE ready = 0;
CREATE TABLE site_agent_counters (
    site {text} NOT NULL,
    month BIGINT NOT NULL,
    name {text} NOT NULL,
    reserved BIGINT NOT NULL,
    tokens BIGINT NOT NULL,
    cost BIGINT NOT NULL,
    PRIMARY KEY (site, month, name)
);
