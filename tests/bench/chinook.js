// The database for the read benchmarks: Chinook, or a generated table with its Track schema.
import { copyDatabase, buildRandomSql, buildSeriesSql } from "./data.js";
import { settings } from "./settings.js";

const SYNTHETIC_TRACKS = {
  name: "tracks",
  rowCount: 3503,
  sql: `CREATE TABLE Track(TrackId INTEGER PRIMARY KEY, Name TEXT, AlbumId INTEGER, MediaTypeId INTEGER,
      GenreId INTEGER, Composer TEXT, Milliseconds INTEGER, Bytes INTEGER, UnitPrice NUMERIC);
    ${buildSeriesSql(1, 3503)} INSERT INTO Track SELECT i, 'Track ' || ${buildRandomSql(1)}, 1 + i / 10, 1, 1 + i % 25,
      'Composer ' || ${buildRandomSql(2)}, 100000 + ${buildRandomSql(3)} % 300000, 1000000 + ${buildRandomSql(4)} % 9000000, 0.99 FROM series`,
};

export const chinook = {
  isReal: Boolean(settings.chinookPath),
  name: settings.chinookPath ? "Chinook" : "a synthetic Chinook Track table",
  copy: () => copyDatabase(settings.chinookPath || SYNTHETIC_TRACKS),
};
