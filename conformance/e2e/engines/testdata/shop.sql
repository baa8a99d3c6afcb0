CREATE TABLE countries (code char(2) PRIMARY KEY, name varchar(60) CHARACTER SET latin1 NOT NULL, UNIQUE KEY name (name)) COMMENT 'ISO 3166';
CREATE TABLE currencies (code char(3) PRIMARY KEY, digits tinyint unsigned NOT NULL DEFAULT 2, rate double);
CREATE TABLE customers (id int unsigned AUTO_INCREMENT PRIMARY KEY, email varchar(200) NOT NULL COMMENT 'it''s the login', name varchar(100), born date,
  active tinyint(1) NOT NULL DEFAULT 1, tier enum('free','paid','o''wner') NOT NULL DEFAULT 'free', likes set('mail','sms','post'), token binary(16), prefs json,
  created timestamp(3) NOT NULL DEFAULT CURRENT_TIMESTAMP(3), UNIQUE KEY email (email), KEY name (name));
CREATE TABLE addresses (id bigint AUTO_INCREMENT PRIMARY KEY, customer int unsigned NOT NULL, country char(2) NOT NULL, street tinytext, lat float, lon double,
  FOREIGN KEY (customer) REFERENCES customers (id) ON DELETE CASCADE, FOREIGN KEY (country) REFERENCES countries (code) ON UPDATE CASCADE);
CREATE TABLE categories (id smallint PRIMARY KEY, parent smallint, name varchar(50) NOT NULL DEFAULT '', KEY name (name), FOREIGN KEY (parent) REFERENCES categories (id) ON DELETE SET NULL);
CREATE TABLE brands (id mediumint unsigned PRIMARY KEY, name varchar(50), founded year, logo blob);
CREATE TABLE products (id int AUTO_INCREMENT PRIMARY KEY, sku varbinary(20) NOT NULL UNIQUE, category smallint, brand mediumint unsigned, price decimal(12,2) NOT NULL DEFAULT 0.00,
  flags bit(10), about mediumtext, KEY by_price (category, price DESC), FOREIGN KEY (category) REFERENCES categories (id), FOREIGN KEY (brand) REFERENCES brands (id));
CREATE TABLE images (product int, place tinyint, data longblob, PRIMARY KEY (product, place), FOREIGN KEY (product) REFERENCES products (id) ON DELETE CASCADE);
CREATE TABLE warehouses (id int PRIMARY KEY, country char(2), opens time, closes time(6), FOREIGN KEY (country) REFERENCES countries (code));
CREATE TABLE stock (warehouse int, product int, units int NOT NULL, PRIMARY KEY (warehouse, product),
  FOREIGN KEY (warehouse) REFERENCES warehouses (id), FOREIGN KEY (product) REFERENCES products (id));
CREATE TABLE coupons (code varchar(20) PRIMARY KEY, share decimal(5,4), until datetime(6), used bit(1));
CREATE TABLE orders (id bigint unsigned AUTO_INCREMENT PRIMARY KEY, customer int unsigned NOT NULL, currency char(3), coupon varchar(20), state enum('new','paid','sent') DEFAULT 'new',
  placed datetime NOT NULL DEFAULT CURRENT_TIMESTAMP, `Order Note` text, FOREIGN KEY (customer) REFERENCES customers (id) ON DELETE CASCADE,
  FOREIGN KEY (currency) REFERENCES currencies (code), FOREIGN KEY (coupon) REFERENCES coupons (code) ON DELETE SET NULL);
CREATE TABLE order_lines (`order` bigint unsigned, line smallint unsigned, product int NOT NULL, units int, price decimal(12,2), PRIMARY KEY (`order`, line),
  FOREIGN KEY (`order`) REFERENCES orders (id) ON DELETE CASCADE, FOREIGN KEY (product) REFERENCES products (id));
CREATE TABLE payments (id char(36) PRIMARY KEY, `order` bigint unsigned, amount decimal(30,10), reply json, at timestamp(6) NULL, FOREIGN KEY (`order`) REFERENCES orders (id) ON DELETE SET NULL);
CREATE TABLE reviews (product int NOT NULL, customer int unsigned NOT NULL, stars tinyint, body longtext, UNIQUE KEY once (product, customer),
  FOREIGN KEY (product) REFERENCES products (id), FOREIGN KEY (customer) REFERENCES customers (id) ON DELETE CASCADE);
CREATE TABLE visits (customer int unsigned, page varchar(30), hits bigint unsigned);

CREATE TEMPORARY TABLE n AS WITH RECURSIVE c (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM c WHERE i < 200) SELECT i FROM c;
INSERT INTO countries VALUES ('DE', 'Deutschland'), ('AT', 'Österreich'), ('CI', 'Côte d''Ivoire €');
INSERT INTO currencies VALUES ('EUR', 2, 1), ('JPY', 0, 0.1 + 0.2e0), ('XXX', 255, 1.7976931348623157e308);
INSERT INTO customers SELECT i, concat('c', i, '@example.com'), elt(1 + i % 4, 'Zoë 😀', 'tab\there\\', '', NULL), '1970-01-01' + INTERVAL i * 50 DAY, i % 3, 1 + i % 3, i % 8,
  unhex(md5(i)), json_object('z', i, 'long key', json_array(1.5, NULL, 'é"')), '2020-02-29 23:59:59.123' + INTERVAL i HOUR FROM n;
INSERT INTO addresses SELECT i, i, elt(1 + i % 3, 'DE', 'AT', 'CI'), concat(i, ' Main\r\nSt  '), i / 7, i / 7e0 FROM n;
INSERT INTO categories VALUES (1, NULL, 'all'), (2, 1, 'books'), (-32768, 2, 'rare');
INSERT INTO brands VALUES (1, 'a', 1901, x'00ff5c0a'), (16777215, 'b', 2155, ''), (2, NULL, NULL, NULL);
INSERT INTO products SELECT i, concat('S', char(i), i), 1 + i % 2, 1 + i % 2, i * 1.01, i * 5, repeat('ü', i * 20) FROM n;
INSERT INTO images SELECT i, -128 + i, repeat(unhex(md5(i)), i) FROM n;
INSERT INTO warehouses VALUES (1, 'DE', '00:00:00', '23:59:59.999999'), (2, NULL, '08:30:00', '17:00:00.5');
INSERT INTO stock SELECT 1 + i % 2, i, 100 FROM n;
INSERT INTO coupons VALUES ('OLD', 0.0001, '1000-01-01 00:00:00', 1), ('far', 9.9999, '9999-12-31 23:59:59.999999', 0);
INSERT INTO orders SELECT i, i, 'EUR', elt(i % 3, 'OLD', 'far'), 1 + i % 3, '2024-03-31 02:30:00' + INTERVAL i DAY, '\\N' FROM n;
INSERT INTO order_lines SELECT i, 65535, i, -i, i / 3 FROM n;
INSERT INTO payments SELECT md5(i), i, 12345678901234567890.0123456789 - i, '[18446744073709551615, 1e300, {"a": true, "b": {}}]', '2038-01-19 03:14:07.999999' FROM n;
INSERT INTO reviews SELECT i, i, i % 5, 'fine' FROM n;
INSERT INTO visits SELECT nullif(i % 5, 0), '/', 18446744073709551615 FROM n;
