-- Normalises the imported table "sales" in memory, indexes it, edits it and reports on it.
PRAGMA temp_store = MEMORY;
CREATE TABLE orders(id INTEGER PRIMARY KEY, customer TEXT, city TEXT, note TEXT);
CREATE TABLE items(order_id INTEGER, product TEXT, quantity INTEGER, price INTEGER);
CREATE TABLE audit(order_id INTEGER, change TEXT);
INSERT OR IGNORE INTO orders SELECT id, customer, city, note FROM sales;
INSERT INTO items SELECT id, product, quantity, price FROM sales;
DROP TABLE sales;
CREATE INDEX items_by_order ON items(order_id);
CREATE INDEX items_by_product ON items(product, price);
CREATE INDEX orders_by_customer ON orders(customer);

CREATE VIRTUAL TABLE notes USING fts5(note);
INSERT INTO notes(rowid, note) SELECT id, note FROM orders WHERE id % 2 = 0;
SELECT count(*) FROM notes WHERE notes MATCH 'ba* OR ko*';

CREATE TRIGGER log_edits AFTER UPDATE ON orders BEGIN
    INSERT INTO audit VALUES (new.id, json_object('old', old.note, 'new', new.note));
END;
UPDATE orders SET note = upper(replace(note, 'a', 'ae')) WHERE id % 3 = 0;
DELETE FROM items WHERE quantity = 1;

SELECT city, count(*), sum(quantity * price), length(group_concat(customer || ':' || product))
FROM orders JOIN items ON order_id = id GROUP BY city ORDER BY 3 DESC, 1 LIMIT 20;

SELECT sum(place), count(*) FROM (
    SELECT rank() OVER (PARTITION BY product ORDER BY price) AS place FROM items);

SELECT hex(sha3(json_group_array(json_object('customer', customer, 'orders', json(ids))))) FROM (
    SELECT customer, json_group_array(id) AS ids FROM orders GROUP BY customer);

SELECT sum(length(json_extract(change, '$.new'))) FROM audit;
