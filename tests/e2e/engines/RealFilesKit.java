package org.apache.iceberg.rest;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.UUID;
import org.apache.iceberg.DataFile;
import org.apache.iceberg.StructLike;
import org.apache.iceberg.catalog.Namespace;
import org.apache.iceberg.catalog.TableIdentifier;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;

/**
 * The kit's tests of tables, with their locations and files inside the warehouse.
 *
 * <p>As it comes, the kit commits files that do not exist and asks for locations under /tmp. Weir
 * refuses both, so those tests would never reach what they are about.
 */
public class RealFilesKit extends RESTCompatibilityKitCatalogTests {
  private static final Path PLACE = Path.of(System.getProperty("kit.place"));
  private static final int PATH_POSITION = 1;
  private static final int SIZE_POSITION = 6;

  private final Path tables = PLACE.resolve(UUID.randomUUID().toString());

  @BeforeAll
  static void makeFiles() throws IOException {
    for (DataFile file : new DataFile[] {FILE_A, FILE_B, FILE_C}) {
      Path path = PLACE.resolve(Path.of(file.location()).getFileName());
      Files.copy(PLACE.resolve("two-rows.parquet"), path);
      ((StructLike) file).set(SIZE_POSITION, Files.size(path));
      ((StructLike) file).set(PATH_POSITION, "file://" + path);
    }
  }

  // The kit's own clean-up knows no nested namespaces.
  @AfterEach
  void dropNestedNamespaces() {
    Namespace parent = Namespace.of("parent");
    if (!catalog().namespaceExists(parent)) return;
    catalog().listNamespaces(parent).forEach(catalog()::dropNamespace);
    catalog().dropNamespace(parent);
  }

  @Override
  protected String baseTableLocation(TableIdentifier identifier) {
    return "file://" + tables.resolve(identifier.toString());
  }

  @Override
  protected boolean supportsNestedNamespaces() {
    return true;
  }
}
