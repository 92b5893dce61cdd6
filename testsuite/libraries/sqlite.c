// Fills, changes and queries a database in memory. The argument is the number of rounds.
#include <stdio.h>
#include <stdlib.h>

#include "sqlite3.h"

static const char script[] =
    "create table item(id integer primary key, kind int, name text, price real);"
    "create table log(item int, change real);"
    "create trigger audit after update on item begin insert into log values(new.id, new.price - old.price); end;"
    "with recursive n(i) as (select 1 union all select i + 1 from n where i < 10000)"
    "  insert into item select i, i * 7919 % 23, printf('%x-%d', i * 2654435761 % 65536, i % 97), i % 1000 / 8.0 from n;"
    "create index by_name on item(name);"
    "update item set price = price * 1.5 where kind in (3, 5);"
    "begin; delete from item where id % 2; rollback;"
    "delete from item where name like 'a%7';"
    "select count(*), sum(price), round(avg(price), 4), min(name), max(name) from item;"
    "select kind, count(*), total(change) from item join log on log.item = id group by kind order by kind;"
    "select id, rank() over (order by price desc), sum(kind) over (order by id rows 3 preceding)"
    "  from item order by name, id limit 3;"
    "select count(*) from item a join item b on a.name = b.name where a.kind < 12;"
    "select json_group_array(upper(name)) from (select name from item where name glob 'ff[0-3]*' order by 1 limit 4);"
    "select date('2000-02-28', '+2 days'), 1e300 * 10, 9223372036854775807 + 1, -7 / 2, hex(zeroblob(2));"
    "pragma integrity_check;";

static int print_row(void *unused, int count, char **values, char **names) {
    for (int column = 0; column < count; column++) printf("%s%c", values[column], column + 1 < count ? '|' : '\n');
    return 0;
}

int main(int count, char **arguments) {
    for (int round = 0; round < atoi(arguments[1]); round++) {
        sqlite3 *database;
        char *error;
        if (sqlite3_open(":memory:", &database)) return 1;
        if (sqlite3_exec(database, script, print_row, NULL, &error)) return fprintf(stderr, "%s\n", error), 2;
        sqlite3_close(database);
    }
}
