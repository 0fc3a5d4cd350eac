BEGIN TRANSACTION;
CREATE TABLE drafts (channel TEXT NOT NULL, id TEXT NOT NULL, content TEXT NOT NULL, UNIQUE (channel, id));
INSERT INTO "drafts" VALUES('telegram','morrow.d706d7401fdf451d189bacef1c0d4e68','{"message":{"id":"morrow.d706d7401fdf451d189bacef1c0d4e68","thread":"main","author":"morrow","at":"2027-01-05T02:01:00Z","text":"The oven."},"parts":[{"spans":[["Reminder","bold"],["\n\nThe oven.","plain"]],"began":"2027-01-05T02:01:00Z","room":"700100"}]}');
CREATE TABLE facts (channel TEXT NOT NULL, name TEXT NOT NULL, value TEXT NOT NULL, UNIQUE (channel, name));
INSERT INTO "facts" VALUES('telegram','latest at','2027-01-05T02:01:00+00:00');
INSERT INTO "facts" VALUES('telegram','thread','main');
INSERT INTO "facts" VALUES('telegram','room','700100');
INSERT INTO "facts" VALUES('telegram','latest','123456-3');
INSERT INTO "facts" VALUES('telegram','cursor','');
INSERT INTO "facts" VALUES('telegram','polled','2027-01-05T02:01:00+00:00');
CREATE TABLE messages (seq INTEGER PRIMARY KEY, channel TEXT NOT NULL, id TEXT NOT NULL,
            mark TEXT NOT NULL, buttons INTEGER NOT NULL, content TEXT NOT NULL, UNIQUE (channel, id));
INSERT INTO "messages" VALUES(1,'telegram','123456-1','handled',0,'{"id":"123456-1","thread":"main","author":"owner","at":"2027-01-05T02:00:02Z","text":"Two and two?","room":"700100","remote_ids":["123456-1"],"own_words":"Two and two?"}');
INSERT INTO "messages" VALUES(2,'telegram','morrow.0656c4a2ecc533ef7dd806c9594d7b38','handled',0,'{"id":"morrow.0656c4a2ecc533ef7dd806c9594d7b38","thread":"main","author":"morrow","at":"2027-01-05T02:01:00Z","text":"Four.","room":"700100","remote_ids":["123456-2"]}');
INSERT INTO "messages" VALUES(3,'telegram','123456-3','new',0,'{"id":"123456-3","thread":"main","author":"owner","at":"2027-01-05T02:01:00Z","text":"为什么？","room":"700100","remote_ids":["123456-3"],"replies_to":"morrow.0656c4a2ecc533ef7dd806c9594d7b38","own_words":"为什么？","quote":"Four."}');
CREATE TABLE remote_ids (channel TEXT NOT NULL, remote_id TEXT NOT NULL, id TEXT NOT NULL,
            UNIQUE (channel, remote_id));
INSERT INTO "remote_ids" VALUES('telegram','123456-1','123456-1');
INSERT INTO "remote_ids" VALUES('telegram','123456-2','morrow.0656c4a2ecc533ef7dd806c9594d7b38');
INSERT INTO "remote_ids" VALUES('telegram','123456-3','123456-3');
CREATE INDEX unhandled ON messages (channel) WHERE mark != 'handled';
CREATE INDEX undecided ON messages (channel) WHERE buttons;
COMMIT;
PRAGMA user_version = 1;
