CREATE TABLE customers (id INTEGER PRIMARY KEY, name VARCHAR(100) NOT NULL, card_number VARCHAR(19));
CREATE TABLE orders (id INTEGER PRIMARY KEY, customer_id INTEGER NOT NULL, total DECIMAL(10, 2) NOT NULL);

INSERT INTO customers VALUES (1, 'North shop', '0000 0000 0000 0001'), (2, 'South shop', NULL);
INSERT INTO orders VALUES (1, 1, 19.90), (2, 1, 5.00), (3, 2, 120.50);
